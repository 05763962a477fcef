"""The keys that automations and scripts have in common."""

from typing import Any, cast, get_args

from workbench.formats.home_assistant.documents import Rejected, place_of
from workbench.model.rules import RunMode

SECTIONS = {"triggers": "trigger", "conditions": "condition", "actions": "action"}


def section_key(item: dict[Any, Any], plural: str) -> str:
    """Which of the two spellings an automation uses."""
    if plural in item and SECTIONS[plural] in item:
        raise Rejected(f"it has both '{SECTIONS[plural]}' and '{plural}'", place_of(item))
    return SECTIONS[plural] if SECTIONS[plural] in item else plural


def run_mode(item: dict[Any, Any]) -> dict[str, Any]:
    mode, runs = item.get("mode") or "single", item.get("max", 10)
    if mode not in get_args(RunMode):
        raise Rejected(f"{mode!r} is not a mode: they are {', '.join(get_args(RunMode))}", place_of(item))
    return {"mode": cast(RunMode, mode), "max_runs": runs if type(runs) is int and runs > 0 else 10}
