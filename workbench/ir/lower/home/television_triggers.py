"""The triggers through which an integration leaves it to automations to turn a television on."""

from typing import Any

from workbench.ir.lower.home.commands import ASKED_ON, TELEVISIONS
from workbench.ir.lower.home.frames import Frame, TriggerSource
from workbench.ir.lower.home.literals import as_json, domain_of
from workbench.ir.lower.home.targets import targets_in
from workbench.model.events import Event, Trigger
from workbench.model.expressions import Unknown, constant

_INTEGRATIONS = ("lg_netcast", "philips_js", "samsungtv", "webostv")


def is_of_television(kind: str, item: dict[str, Any]) -> bool:
    domain, name = (item.get("domain"), item.get("type")) if kind == "device" else (domain_of(kind), kind)
    return domain in _INTEGRATIONS and str(name).endswith("turn_on")


def of_television(kind: str, item: dict[str, Any], frame: Frame) -> list[TriggerSource]:
    world, facts = frame.world, {"platform": kind}
    target = frame.render({key: item[key] for key in ("entity_id", "device_id") if key in item}).value

    def any_commanded() -> list[Trigger]:
        commanded = (name for name, services in world.commanded.items() if "turn_on" in services)
        return [_asked_on(name) for name in commanded if domain_of(name) in TELEVISIONS]

    sources = []
    for what, _ in targets_in(target, frame.entities, as_json(target), TELEVISIONS):
        if isinstance(what, str):
            sources.append(TriggerSource([_asked_on(what)], facts))
        else:
            guess = Unknown(f"which entity is meant by {what.description}")
            sources.append(TriggerSource([_asked_on(what.stand_in("television"))], facts))
            sources.append(TriggerSource([], facts, guess, any_commanded))
    return sources


def _asked_on(entity: str) -> Event:
    return Event(ASKED_ON, (("entity_id", constant(entity)),))
