"""The user's own settings, which hold for every project."""

from pathlib import Path

import msgspec
from msgspec import Struct
from platformdirs import user_config_path, user_state_path
from PySide6.QtCore import QSettings

from workbench.ui.theme import Mode
from workbench.workers.process import DEFAULT_LIMITS, MIB, Limits

APPLICATION = "rule-workbench"
RANGES = {"workers": (1, 64), "timeout": (1, 86_400), "memory_mib": (512, 1 << 20), "reply_mib": (1, 1024)}


class Preferences(Struct, frozen=True):
    theme: Mode = "system"
    workers: int = DEFAULT_LIMITS.workers
    timeout: int = 60  # Seconds for one Verify.
    memory_mib: int = DEFAULT_LIMITS.memory_bytes // MIB
    reply_mib: int = DEFAULT_LIMITS.reply_bytes // MIB
    check_while_editing: bool = True

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low} to {high}")

    @property
    def limits(self) -> Limits:
        return Limits(self.workers, self.reply_mib * MIB, self.memory_mib * MIB)


def state_folder() -> Path:
    """Where the log, the locks and the copies of unsaved work are."""
    return user_state_path(APPLICATION, appauthor=False)


def open_store() -> QSettings:
    return QSettings(str(user_config_path(APPLICATION, appauthor=False) / "window.ini"), QSettings.Format.IniFormat)


def load_preferences(store: QSettings) -> Preferences:
    stored = {name: store.value(name) for name in Preferences.__struct_fields__ if store.contains(name)}
    try:
        return msgspec.convert(stored, Preferences, strict=False)
    except msgspec.ValidationError:
        return Preferences()


def save_preferences(store: QSettings, preferences: Preferences) -> None:
    for name, value in msgspec.structs.asdict(preferences).items():
        store.setValue(name, value)


def last_folder(store: QSettings) -> Path:
    return Path(str(store.value("folder", str(Path.home()))))
