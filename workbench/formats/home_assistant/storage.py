"""Reads what Home Assistant keeps in `.storage`: its registries, and the helpers made in its interface.

Files are decoded into types that name only the fields in use, so the credentials beside them are never kept.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from workbench.formats.home_assistant.documents import Unreadable
from workbench.formats.home_assistant.folder import Folder

HELPER_DOMAINS = (
    *("input_boolean", "input_button", "input_datetime", "input_number", "input_select", "input_text"),
    *("counter", "schedule", "timer"),
)
FOLLOWERS = ("group", "template", "switch_as_x", "threshold", "generic_thermostat")
# Integrations whose scenes are kept in a hub, and set only devices of that hub.
_HUBS = {"hue", "deconz", "lutron", "lutron_caseta", "hunterdouglas_powerview", "velux", "overkiz", "lcn", "upb"}
_IN_HUB_SCENES = ("scene.", "light.", "switch.", "fan.", "cover.")

T = TypeVar("T")


class RegistryEntity(Struct, frozen=True):
    id: str
    entity_id: str
    platform: str | None = None
    unique_id: Any = None
    name: str | None = None
    original_name: str | None = None
    device_class: str | None = None
    original_device_class: str | None = None
    device_id: str | None = None
    area_id: str | None = None
    labels: tuple[str, ...] = ()
    disabled_by: str | None = None
    hidden_by: str | None = None
    entity_category: str | None = None


class RegistryDevice(Struct, frozen=True):
    id: str
    name: str | None = None
    name_by_user: str | None = None
    area_id: str | None = None
    labels: tuple[str, ...] = ()
    parent_device_id: str | None = None
    composite_device_id: str | None = None  # The device that it was split from, which targets may still name.


class RegistryArea(Struct, frozen=True):
    id: str
    name: str | None = None
    floor_id: str | None = None
    labels: tuple[str, ...] = ()


class _ConfigEntry(Struct):
    domain: str
    entry_id: str
    title: str = ""
    options: Raw = Raw(b"{}")
    disabled_by: str | None = None


class _Lists(Struct):
    entities: list[RegistryEntity] = []
    devices: list[RegistryDevice] = []
    child_devices: list[RegistryDevice] = []
    areas: list[RegistryArea] = []
    entries: list[_ConfigEntry] = []
    items: list[dict[str, Any]] = []
    latitude: float | None = None  # These three are of the home zone.
    longitude: float | None = None
    radius: float = 100


class _StorageFile(Struct, Generic[T]):
    data: T


class Follower(Struct, frozen=True):
    """An entity made in the interface that is tied to others, such as a group, a template or a thermostat."""

    platform: str
    unique_id: str
    title: str
    options: dict[str, Any]


class Storage:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.errors: list[Unreadable] = []
        self.entities = self._read("core.entity_registry").entities
        devices = self._read("core.device_registry")
        self.devices = {device.id: device for device in devices.devices + devices.child_devices}
        self.areas = {area.id: area for area in self._read("core.area_registry").areas}
        self.helpers = {domain: self._read(domain).items for domain in HELPER_DOMAINS}
        self.zones = self._read("zone").items
        core = self._read("core.config")
        self.home_zone = {"latitude": core.latitude, "longitude": core.longitude, "radius": core.radius}
        self.followers = [
            Follower(entry.domain, entry.entry_id, entry.title, options)
            for entry in self._read("core.config_entries").entries
            if entry.domain in FOLLOWERS
            and not entry.disabled_by
            and isinstance(options := msgspec.json.decode(entry.options), dict)
        ]

    def area_of(self, entity: RegistryEntity) -> RegistryArea | None:
        name = entity.area_id or next((each.area_id for each in self._devices_of(entity) if each.area_id), None)
        return self.areas.get(name, RegistryArea(name)) if name else None

    def targets(self) -> dict[str, list[str]]:
        """The entities that an action reaches through "area_id hall", "label_id night" and the like.

        Under "integration hue" are a hub's scenes, and all that they can hold.
        """
        found: dict[str, list[str]] = defaultdict(list)
        found.update({f"area_id {name}": [] for name in self.areas})
        for entity in self.entities:
            if not entity.disabled_by and not entity.hidden_by:
                for key in dict.fromkeys(self._ways_to(entity)):
                    found[key].append(entity.entity_id)
        hubs = {each.platform for each in self.entities if each.entity_id.startswith("scene.")} & _HUBS
        for entity in self.entities:
            if entity.platform in hubs and entity.entity_id.startswith(_IN_HUB_SCENES):
                found[f"integration {entity.platform}"].append(entity.entity_id)
        return found

    def _ways_to(self, entity: RegistryEntity) -> Iterator[str]:
        yield from (f"label_id {label}" for label in entity.labels)
        if entity.entity_category:  # A setting or a diagnostic is reached only by a label of its own.
            return
        for device in self._devices_of(entity):
            yield from (f"device_id {name}" for name in (device.id, device.composite_device_id) if name)
            yield from (f"label_id {label}" for label in device.labels)
        if area := self.area_of(entity):
            yield f"area_id {area.id}"
            yield from (f"label_id {label}" for label in area.labels)
            if area.floor_id:
                yield f"floor_id {area.floor_id}"

    def _devices_of(self, entity: RegistryEntity) -> list[RegistryDevice]:
        """An entity's device, and that one's parent."""
        if not entity.device_id:
            return []
        device = self.devices.get(entity.device_id, RegistryDevice(entity.device_id))
        return [device, *filter(None, [self.devices.get(device.parent_device_id or "")])]

    def _read(self, key: str) -> _Lists:
        name = f".storage/{key}"
        try:
            if self._folder.has(name):
                return msgspec.json.decode(self._folder.text(name, name), type=_StorageFile[_Lists]).data
        except Unreadable as error:
            self.errors.append(error)
        except (msgspec.DecodeError, RecursionError) as error:
            self.errors.append(Unreadable(f"this is not a registry as Home Assistant writes it: {error}", name))
        return _Lists()
