"""The user's own settings, which hold for every project."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from platformdirs import user_config_path
from PySide6.QtCore import QSettings

from workbench.ui.theme import Mode
from workbench.workers.process import DEFAULT_LIMITS, MIB, Limits

APPLICATION = "rule-workbench"


class Preferences(Struct, frozen=True):
    theme: Mode = "system"
    workers: Annotated[int, Meta(ge=1, le=64)] = DEFAULT_LIMITS.workers
    timeout: Annotated[int, Meta(ge=1, le=86_400)] = 60  # Seconds for one Verify.
    memory_mib: Annotated[int, Meta(ge=512, le=1_048_576)] = DEFAULT_LIMITS.memory_bytes // MIB
    reply_mib: Annotated[int, Meta(ge=1, le=1024)] = DEFAULT_LIMITS.reply_bytes // MIB
    check_while_editing: bool = True

    @property
    def limits(self) -> Limits:
        return Limits(self.workers, self.reply_mib * MIB, self.memory_mib * MIB)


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
