"""The text that imported rules came from, kept so that an export changes only what was edited."""

from msgspec import Struct


class Source(Struct, frozen=True):
    """Where an imported rule came from, and its text.

    Plain strings and numbers, which only the format that made them interprets.
    """

    rule: str
    path: str  # Relative to the imported folder.
    line: int
    text: str  # Empty for a rule that stands for something other than an automation, and is not exported.
    standalone: str = ""  # The same without aliases and includes, if the text has any.
    fingerprint: str = ""  # A digest of each part of the rule as it was imported, which tells what has been edited.


class HomeLink(Struct, frozen=True):
    """The home that a project was imported from, and is saved back to."""

    location: str  # A folder or a file, or the address of a running Home Assistant.
    imported: dict[str, str] = {}  # A digest of the text of each automation and script as it was then, by its id.

    @property
    def is_running(self) -> bool:
        return self.location.startswith(("http://", "https://"))
