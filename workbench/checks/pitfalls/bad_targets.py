"""Finds calls that name no target where they need one, or an entity that their action cannot act on."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial

from msgspec.structs import replace

from workbench.checks.pitfalls.home_index import HomeIndex
from workbench.checks.pitfalls.suspicions import Suspicion, edited
from workbench.ir.ghosts import FOUND, raised
from workbench.ir.lower.home.literals import ENTITY_ID
from workbench.ir.lower.home.projects import fresh_expansion
from workbench.language.plurals import listing
from workbench.language.printing import quote
from workbench.model.expressions import Var
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import ActionCall, flatten

_SWITCHING = "turn_on turn_off toggle"
_SELECTING = "select_option select_next select_previous select_first select_last"
# The actions of Home Assistant 2026.12 that act on entities of their own domain, and on no others.
_SERVICES = {
    **dict.fromkeys(("alert", "input_boolean", "light", "script", "siren", "switch"), _SWITCHING),
    **dict.fromkeys(("date", "datetime", "input_text", "number", "text", "time"), "set_value"),
    **dict.fromkeys(("button", "input_button"), "press"),
    "alarm_control_panel": """
        alarm_disarm alarm_arm_custom_bypass alarm_arm_home alarm_arm_away alarm_arm_night alarm_arm_vacation
        alarm_trigger""",
    "automation": f"{_SWITCHING} trigger",
    "camera": "turn_on turn_off enable_motion_detection disable_motion_detection snapshot play_stream record",
    "climate": f"{_SWITCHING} set_preset_mode set_temperature set_humidity set_fan_mode set_hvac_mode set_swing_mode",
    "counter": "increment decrement reset set_value",
    "cover": """
        open_cover close_cover toggle set_cover_position stop_cover open_cover_tilt close_cover_tilt toggle_cover_tilt
        set_cover_tilt_position stop_cover_tilt""",
    "fan": f"{_SWITCHING} set_preset_mode set_percentage oscillate set_direction increase_speed decrease_speed",
    "humidifier": f"{_SWITCHING} set_mode set_humidity",
    "input_datetime": "set_datetime",
    "input_number": "increment decrement set_value",
    "input_select": f"{_SELECTING} set_options",
    "lawn_mower": "start_mowing dock pause stop",
    "lock": "lock unlock open",
    "media_player": f"""
        {_SWITCHING} volume_up volume_down volume_mute volume_set media_play_pause media_play media_pause media_stop
        media_next_track media_previous_track media_seek play_media select_source select_sound_mode clear_playlist
        shuffle_set repeat_set join unjoin""",
    "notify": "send_message",
    "remote": f"{_SWITCHING} send_command learn_command delete_command",
    "scene": "turn_on delete",
    "select": _SELECTING,
    "timer": "start pause cancel finish change",
    "todo": "get_items add_item update_item remove_item remove_completed_items",
    "update": "install skip clear_skipped",
    "vacuum": "start stop pause locate return_to_base clean_spot clean_area send_command set_fan_speed",
    "valve": "open_valve close_valve toggle set_valve_position stop_valve",
    "water_heater": "turn_on turn_off set_away_mode set_temperature set_operation_mode",
}
ENTITY_ACTIONS = frozenset(f"{domain}.{each}" for domain, services in _SERVICES.items() for each in services.split())

_TARGET_KEYS = ("entity_id", "device_id", "area_id", "floor_id", "label_id", "*")


def bad_targets(home: HomeIndex) -> Iterator[Suspicion]:
    """The suspicions of `bad_target`.

    A fault in a script is laid to the automations that run it. A blueprint may try each domain on one list.
    """
    project = home.authored
    enabled, direct = {rule.id for rule in home.automations}, cache(partial(_direct_callers, project))
    for rule in project.authored:
        calls = [step for step in flatten(rule.then) if isinstance(step, ActionCall)]
        faults = {call: told for call in calls if not rule.blueprint and (told := _fault(call, calls, project))}
        if faults and (callers := [each for each in _callers(rule, project, direct()) if each.id in enabled]):
            yield _suspicion(project, rule, callers, faults, _misfits(next(iter(faults)), calls, project))


def _suspicion(
    project: Project, rule: Rule, callers: list[Rule], faults: dict[ActionCall, str], misfits: list[str]
) -> Suspicion:
    name = quote(rule.title) if rule in callers else rule.id
    return Suspicion(
        "bad_target",
        tuple(each.id for each in callers),
        Var("thing", misfits[0], "state") if misfits else None,
        lambda *_: f"In {name}, {listing(faults.values())}.",
        lambda: _marked(project, callers[0], next(iter(faults))),
        ("by_hand",),
        evident=True,
    )


def _fault(call: ActionCall, calls: list[ActionCall], project: Project) -> str:
    if call.action.lower() not in ENTITY_ACTIONS:
        return ""
    given = {**json.loads(call.target or "{}"), **json.loads(call.data or "{}")}
    if not call.entities and not any(key in given or "{" in "".join(given) for key in _TARGET_KEYS):
        return f"{call.action} names no target and fails"
    misfits = _misfits(call, calls, project)
    return f"{call.action} does nothing to {listing(misfits)}" if misfits else ""


def _misfits(call: ActionCall, calls: list[ActionCall], project: Project) -> list[str]:
    """The entities that the action cannot act on, but for those that the same rule also gives to the right action."""
    domain, _, service = call.action.lower().partition(".")

    def is_served(entity: str) -> bool:
        right = (f"{entity.partition('.')[0]}.{service}", f"homeassistant.{service}")
        return any(each.action in right and each.entities == call.entities for each in calls)

    names = (project.home.registered.get(each, each.lower()) for each in call.entities)
    others = (each for each in names if ENTITY_ID.fullmatch(each) and each.partition(".")[0] not in (domain, "group"))
    return [each for each in others if not is_served(each)]


def _direct_callers(project: Project) -> dict[str, list[Rule]]:
    """The automations and scripts that run each script."""
    found: dict[str, list[Rule]] = defaultdict(list)
    for rule in project.authored:
        calls = [step for step in flatten(rule.then) if isinstance(step, ActionCall)]
        started = (name for each in calls if each.action.endswith((".turn_on", ".toggle")) for name in each.entities)
        for name in {*(each.action for each in calls), *started}:
            found[name].append(rule)
    return found


def _callers(rule: Rule, project: Project, direct: Mapping[str, list[Rule]]) -> list[Rule]:
    """The automation itself, or those that run the script."""
    scripts = {each.id for each in project.home.scripts}
    found = {rule.id: rule}
    for name in (pending := [rule.id]):
        for other in direct.get(name, ()) if name in scripts else ():
            pending += [] if other.id in found else [other.id]
            found.setdefault(other.id, other)
    return [each for each in found.values() if each.id not in scripts]


def _marked(project: Project, caller: Rule, call: ActionCall) -> tuple[Rule, ...]:
    """The caller's rules, expanded with a ghost write before the call, of which expansion leaves no other trace."""

    def mark(rule: Rule) -> Rule:
        return edited(rule, lambda step: [raised(FOUND), step] if step == call else [step])

    home = replace(project.home, scripts=tuple(map(mark, project.home.scripts)), updates=())
    alone = fresh_expansion(
        replace(project, rules=(mark(caller),), home=home, properties=(), machines=()), by_hand=False
    ).project
    return tuple(rule for rule in alone.rules if caller.id in (rule.id, rule.origin))
