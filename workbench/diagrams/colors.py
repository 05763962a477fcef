"""The colours of the window and of exported diagrams."""

from msgspec import Struct


class Colors(Struct, frozen=True):
    """The colours of one theme.

    Each is "#rrggbb". A `_soft` colour is a background for text in the colour of the same name.
    """

    dark: bool
    window: str  # Bars around the panels.
    surface: str  # Panels and cards.
    field: str
    canvas: str
    grid: str
    hover: str
    border: str
    outline: str  # A stronger border: fields, nodes, edges.
    text: str
    muted: str
    hint: str  # What an empty field says.
    disabled: str
    accent: str
    accent_soft: str
    on_accent: str
    error: str
    error_soft: str
    warning: str
    warning_soft: str
    info: str
    info_soft: str
    success: str
    success_soft: str
    thing: str
    env: str
    agent: str
    rule: str
    machine: str


# fmt: off
LIGHT = Colors(
    dark=False, window="#f3f4f7", surface="#ffffff", field="#ffffff", canvas="#f9fafc", grid="#dde1e8",
    hover="#eaecf1", border="#dfe2e8", outline="#b4bbc8", text="#1d2330", muted="#5d6677", hint="#6e7686",
    disabled="#a0a7b4", accent="#3b5bdb", accent_soft="#e4eafd", on_accent="#ffffff",
    error="#c92a2a", error_soft="#fdecec", warning="#9a5b00", warning_soft="#fff3d9",
    info="#1769aa", info_soft="#e5f1fb", success="#1f7a3d", success_soft="#e4f5e9",
    thing="#0b7f7a", env="#5c7f12", agent="#8f3fb5", rule="#3b5bdb", machine="#b4530f",
)
DARK = Colors(
    dark=True, window="#17191f", surface="#1f222a", field="#181a21", canvas="#14161b", grid="#2b2f39",
    hover="#2b2f3a", border="#30343f", outline="#535a6b", text="#e4e7ee", muted="#9ba3b4", hint="#7f8798",
    disabled="#6b7284", accent="#8aa2ff", accent_soft="#2a3358", on_accent="#10142a",
    error="#ff8a85", error_soft="#42252a", warning="#f2be5c", warning_soft="#3c321e",
    info="#74baf5", info_soft="#1e3145", success="#6fd391", success_soft="#1d3729",
    thing="#55cfc7", env="#b0d361", agent="#d39af0", rule="#8aa2ff", machine="#f5a566",
)
# fmt: on


def resolve(colors: Colors, name: str) -> str:
    """The colour of that name. With "~" before the name it is a tint: a little of it on a card's background."""
    if not name.startswith("~"):
        return str(getattr(colors, name))
    pairs = zip(bytes.fromhex(getattr(colors, name[1:])[1:]), bytes.fromhex(colors.surface[1:]), strict=True)
    return "#" + bytes(round(own * 0.13 + ground * 0.87) for own, ground in pairs).hex()
