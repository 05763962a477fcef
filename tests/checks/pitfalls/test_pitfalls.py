"""The faults that homes commonly have, each beside the ways to mend it."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.home_files import automation, call, event, imported, script, state
from workbench.checks.verifier import Verifier
from workbench.model.findings import PITFALLS
from workbench.model.project import Settings

GO, START = event("go"), "{trigger: homeassistant, event: start}"
OPEN, SHUT = (call(f"switch.turn_{each}", "switch.valve") for each in ("on", "off"))
UNLOCK, TOGGLE = call("lock.unlock", "lock.door"), call("light.toggle", "light.hall")
AT_START = automation(START, SHUT)
ONLINE = state("binary_sensor.box", "to: 'on'")
CINEMA = call("input_boolean.turn_on", "input_boolean.cinema")
SAVE = "{action: scene.create, data: {scene_id: s, snapshot_entities: [light.hall]}}, " + call(
    "light.turn_on", "light.hall"
)
TIMER = call("timer.start", "timer.t")
FINISHED = "{trigger: event, event_type: timer.finished, event_data: {entity_id: timer.t}}"


def wait(trigger, more=""):
    return f"{{wait_for_trigger: [{trigger}], {more}}}"


def watering(delay=600, more=""):
    return automation(GO, f"{OPEN}, {{delay: {delay}}}, {SHUT}", more)


def timed(restore):
    rules = automation(GO, f"{OPEN}, {TIMER}") + automation(FINISHED, SHUT)
    return f"timer: {{t: {{duration: 600, restore: {restore}}}}}\nautomation:\n{rules}"


def topping_up(mode):
    triggers = f"{{trigger: event, event_type: go, id: go}}, {state('switch.valve', 'to: on_, id: limit')}"
    branch = f"{{if: {{condition: trigger, id: go}}, then: [{OPEN}, {{delay: 1}}], else: [{{delay: 60}}, {SHUT}]}}"
    return automation(triggers.replace("on_", "'on'"), branch, f"mode: {mode}")


def reminders(second, test="{condition: numeric_state, entity_id: sensor.X, below: 10}"):
    triggers = ", ".join(
        f"{{trigger: numeric_state, entity_id: sensor.{each}, below: 10, id: X}}".replace("X", each) for each in "ab"
    )
    options = (
        f"{{conditions: [{test.replace('X', each)}], sequence: [{step}]}}"
        for each, step in (("a", CINEMA), ("b", second))
    )
    return automation(triggers, f"{{choose: [{', '.join(options)}]}}")


def warning(edge):
    return automation(state("sensor.air", edge), SAVE) + automation(state("sensor.air", "to: good"), "{scene: scene.s}")


def stepping(from_a, otherwise):
    one, other = (call("input_select.select_option", "input_select.s", f"option: {it}") for it in (from_a, otherwise))
    step = f"{{if: {{condition: state, entity_id: input_select.s, state: a}}, then: [{one}], else: [{other}]}}"
    return "input_select: {s: {options: [a, b, c]}}\nautomation:\n" + automation(ONLINE, step)


def gate(kind):
    rule = automation(ONLINE, call("cover.open_cover", "cover.c"))
    return f"homeassistant: {{customize: {{cover.c: {{device_class: {kind}}}}}}}\nautomation:\n{rule}"


def switching(*actions):
    return automation(GO, SHUT, "alias: a") + "".join(
        automation(event(f"go_{each}"), call(f"automation.turn_{each}", "automation.a")) for each in actions
    )


WHILE_OFF = "{condition: state, entity_id: switch.valve, state: 'off'}"
# The kind with its cause, the faulty text, and texts that lack the fault.
CASES = {
    "wrong domain": (
        "bad_target",
        automation(GO, call("light.turn_off", "switch.valve")),
        automation(GO, call("homeassistant.turn_off", "switch.valve")),
        automation(GO, call("light.turn_off", "group.all")),
        automation(GO, "{action: light.turn_off, entity_id: switch.valve, enabled: false}"),
        automation(GO, ", ".join(call(f"{each}.turn_off", "[light.a, switch.b]") for each in ("light", "switch"))),
    ),
    "no target": (
        "bad_target",
        automation(GO, "{action: cover.close_cover}"),
        automation(GO, "{action: cover.close_cover, data: {entity_id: cover.c}}"),
        automation(GO, "{action: cover.close_cover, target: {area_id: hall}}"),
        automation(GO, "{action: cover.close_cover, data: '{{ what }}'}"),
    ),
    "in a script": ("bad_target", script(call("light.turn_off", "fan.f")) + automation(GO, "{action: script.s}")),
    "restart": (
        "left_on restart",
        watering(),
        watering() + AT_START,
        watering(60),
        watering().replace("switch", "light"),
    ),
    "restart in a started script": (
        "left_on restart",
        script(f"{OPEN}, {{delay: 600}}, {SHUT}") + automation(GO, call("script.turn_on", "script.s")),
    ),
    "restart in a wait of unknown length": ("left_on restart", watering("\"{{ states('sensor.s') | int(0) }}\"")),
    "timer": ("left_on restart", timed("false"), timed("true")),
    "dropout": (
        "left_on dropout",
        automation(state("switch.valve", "from: 'off', to: 'on', for: 900"), SHUT),
        automation(state("switch.valve", "to: 'on', for: 900"), SHUT),
    ),
    "endless wait": (
        "left_on endless_wait",
        automation(GO, f"{OPEN}, {wait(ONLINE)}, {SHUT}"),
        automation(GO, f"{OPEN}, {wait(ONLINE, 'timeout: 60')}, {SHUT}"),
        automation(ONLINE.replace("'on'", "'off'"), f"{OPEN}, {wait(ONLINE)}, {SHUT}"),
    ),
    "dropped trigger": ("left_on dropped_trigger", topping_up("single"), topping_up("queued")),
    "cancelled run": (
        "left_on cancelled_run",
        automation(GO, f"{WHILE_OFF}, {OPEN}, {{delay: 60}}, {SHUT}", "mode: restart"),
        watering(60, "mode: restart"),
        watering(60, f"mode: restart, conditions: [{WHILE_OFF}]"),
    ),
    "never enabled": ("left_on no_undo", switching("off"), switching("off", "on")),
    "unlock": (
        "fires_on_reconnect",
        automation(ONLINE, UNLOCK),
        automation(state("binary_sensor.box", "from: 'off', to: 'on'"), UNLOCK),
        automation(ONLINE, UNLOCK, "conditions: \"{{ trigger.from_state.state != 'unavailable' }}\""),
        automation(ONLINE.replace("binary_sensor", "input_boolean"), UNLOCK),
        automation(ONLINE, OPEN),
    ),
    "threshold": ("fires_on_reconnect", automation("{trigger: numeric_state, entity_id: sensor.d, below: 9}", UNLOCK)),
    "button": (
        "fires_on_reconnect",
        automation(state("event.button"), TOGGLE),
        automation(state("event.button", "not_from: unavailable"), TOGGLE),
        stepping("b", "c"),
        automation(
            state("sensor.d"),
            "{if: ['{{ distance(1, 2) > 3 }}', {condition: state, entity_id: switch.a, state: 'off'}], "
            "then: {action: switch.turn_on, entity_id: switch.a}, "
            "else: {action: switch.turn_off, entity_id: switch.a}}",
        ),
    ),
    "gate": ("fires_on_reconnect", gate("gate"), gate("blind")),
    "own write": (
        "dead_wait",
        automation(GO, f"{CINEMA}, {wait(ONLINE.replace('binary_sensor.box', 'input_boolean.cinema'), 'timeout: 9')}"),
        automation(GO, f"{OPEN}, {wait(ONLINE.replace('binary_sensor.box', 'switch.valve'), 'timeout: 9')}"),
    ),
    "zero timeout": (
        "dead_wait",
        automation(GO, f"{wait(ONLINE, 'timeout: 0')}, {OPEN}"),
        automation(GO, f"{{wait_template: \"{{{{ is_state('light.a', 'on') }}}}\", timeout: 0}}, {OPEN}"),
    ),
    "shadowed": (
        "shadowed_branch",
        reminders(OPEN),
        reminders(OPEN, "{condition: trigger, id: X}"),
        reminders(CINEMA.replace("turn_on", "turn_off")),
    ),
    "snapshot": ("snapshot_overwritten", warning("to: [poor, bad]"), warning("from: good, to: [poor, bad]")),
}


def pitfalls_in(project, pool):
    report = asyncio.run(Verifier(pool).verify(project))
    assert all(each.reason != "bad_input" for each in report.unverified)
    return [each for each in report.findings if each.kind in PITFALLS]


@pytest.mark.parametrize("name", CASES)
def test_it_is_shown_and_its_mended_twins_are_quiet(name, pool, tmp_path):
    kind, faulty, *mended = CASES[name]
    project = imported(faulty, tmp_path)
    (finding,) = pitfalls_in(project, pool)
    assert f"{finding.kind} {finding.cause or ''}".strip() == kind
    trace = asyncio.run(Verifier(pool).example(project, finding))
    assert len(trace.steps) > 2 and "monitor" not in repr(trace)
    if kind.startswith("left_on"):
        assert trace.values_at(len(trace.steps))[finding.variable].data == ("off" if "no_undo" in kind else "on")
    assert [pitfalls_in(imported(text, tmp_path), pool) for text in mended] == [[]] * len(mended)


def test_one_cause_is_one_finding_that_names_all_its_entities(pool, tmp_path):
    (finding,) = pitfalls_in(
        imported(watering().replace("switch.valve", "[switch.a, switch.b, switch.c]"), tmp_path), pool
    )
    assert finding.message.endswith("leaves switch.a, switch.b and switch.c on.")


def test_what_an_area_may_hold_is_not_suspected(pool, tmp_path):
    text = watering().replace("entity_id: switch.valve", "area_id: yard") + automation(event("other"), OPEN)
    (finding,) = pitfalls_in(imported(text, tmp_path), pool)
    assert "yard" in finding.message and "switch.valve" not in finding.message


def test_locks_come_before_switches_and_lights(pool, tmp_path):
    text = automation(ONLINE, TOGGLE) + watering() + automation(ONLINE, UNLOCK)
    found = pitfalls_in(imported(text, tmp_path), pool)
    assert [each.variable.owner for each in found] == ["lock.door", "switch.valve", "light.hall"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (watering(60), 1),
        (automation(GO, f"{{delay: 60}}, {OPEN}"), 0),
        ((watering(2) + watering(3).replace("go", "other")).replace("switch", "light"), 0),
        (watering(60) + automation(event("a"), OPEN) + automation(event("b"), OPEN), 1),
    ],
)
def test_a_late_rule_is_one_stale_write_unless_it_is_harmless(text, count, pool, tmp_path):
    findings = asyncio.run(Verifier(pool).check(imported(text, tmp_path))).findings
    assert sum(each.kind == "stale_override" for each in findings) == count


def test_as_an_error_it_has_to_be_refuted(pool, tmp_path):
    settings = Settings(severities=(("snapshot_overwritten", "error"),))
    projects = (replace(imported(text, tmp_path), settings=settings) for text in CASES["snapshot"][1:])
    assert [asyncio.run(Verifier(pool).verify(each)).status for each in projects] == ["conflicts", "clean"]
