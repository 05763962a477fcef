"""Faults that go through a timer, a device, a called script or a second run, each beside its fix."""

import pytest

from tests.automations import decide, declaring, found
from tests.home_files import (
    BUTTON,
    MOTION,
    OFF,
    ON,
    assert_found_and_fixed,
    automation,
    call,
    event,
    imported,
    script,
    state,
    verified,
    when,
)

CLEAR = state("binary_sensor.hall", "to: 'off'")
WITH_TIMER = "timer: {t: {duration: 60}}\nautomation:\n"
START, CANCEL = call("timer.start", "timer.t"), call("timer.cancel", "timer.t")
END, IDLE = event("timer.finished, event_data: {entity_id: timer.t}"), state("timer.t", "to: idle")
IS_CLEAR = "{condition: state, entity_id: binary_sensor.hall, state: 'off'}"
LIT = f"{ON}, {{delay: 60}}, {OFF}"
IS_IDLE = "{condition: state, entity_id: timer.t, state: idle}"
RECALLED = automation(state("vacuum.a", "to: cleaning, for: 600"), call("vacuum.return_to_base", "vacuum.a"))
PLAY_PAUSE = call("media_player.media_play_pause", "media_player.a")
RUN = "{action: script.s}"
OPEN, CLOSE = call("cover.open_cover", "cover.a"), call("cover.close_cover", "cover.a")
PLAY, PAUSE = call("media_player.play_media", "media_player.a"), call("media_player.media_pause", "media_player.a")
FORCED = automation(MOTION, LIT, "alias: a, mode: restart") + automation(
    BUTTON, call("automation.trigger", "automation.a"), "MORE"
)


def by_trigger(*cases):
    triggers = (f"{trigger[:-1].rstrip(', ')}, id: t{index}}}" for index, (trigger, _) in enumerate(cases))
    options = (
        f"{{conditions: {{condition: trigger, id: t{index}}}, sequence: [{steps}]}}"
        for index, (_, steps) in enumerate(cases)
    )
    return automation(", ".join(triggers), f"{{choose: [{', '.join(options)}]}}")


def lux(limits):
    return f"{{trigger: numeric_state, entity_id: sensor.lux, {limits}}}"


def at(time):
    return f"{{trigger: time, at: '{time}'}}"


def pattern(fields, hit, miss):
    regular = automation(f"{{trigger: time_pattern, {fields}}}, {BUTTON}", ON)
    return "state_conflict", regular + automation(at(hit), OFF), regular + automation(at(miss), OFF)


def opposed(action, entity):
    domain = entity.partition(".")[0]
    off, on = (call(f"{domain}.turn_{each}", entity) for each in ("off", "on"))
    rest = automation(BUTTON, action) + automation(MOTION, off)
    return "state_conflict", rest + automation(BUTTON, off), rest + automation(BUTTON, f"{on}, {ON}")


CASES = {
    "a timer that motion does not cancel": (
        "stale_override",
        WITH_TIMER + automation(CLEAR, START) + automation(MOTION, ON) + automation(END, OFF),
        WITH_TIMER + automation(CLEAR, START) + automation(MOTION, f"{ON}, {CANCEL}") + automation(END, OFF),
    ),
    "a timer that is in no file": (
        "stale_override",
        automation(CLEAR, START) + automation(MOTION, ON) + automation(END, OFF),
        automation(MOTION, f"{ON}, {START}") + automation(END, OFF),
    ),
    "a timer that is heard by its state": (
        "stale_override",
        WITH_TIMER + automation(CLEAR, START) + automation(MOTION, ON) + automation(IDLE, OFF),
        WITH_TIMER + automation(CLEAR, START) + automation(MOTION, ON) + automation(IDLE, OFF, when(IS_CLEAR)),
    ),
    "a timer within one automation": (
        "stale_override",
        WITH_TIMER + by_trigger((CLEAR, START), (MOTION, ON), (END, OFF)),
        WITH_TIMER + by_trigger((CLEAR, START), (MOTION, f"{CANCEL}, {ON}"), (END, OFF)),
    ),
    "a timer's state against its event": (
        "state_conflict",
        automation(IDLE, ON) + automation(END, OFF),
        automation(state("timer.t", "to: active"), ON) + automation(END, OFF),
    ),
    "an event after a delay": (
        "stale_override",
        automation(CLEAR, "{delay: 60}, {event: e}") + automation(MOTION, ON) + automation(event("e"), OFF),
        automation(CLEAR, "{event: e}") + automation(MOTION, ON) + automation(event("e"), OFF),
    ),
    "a script that its caller cannot restart": (
        "stale_override",
        script(LIT, "restart") + automation(MOTION, RUN),
        script(LIT, "restart") + automation(MOTION, RUN, "mode: restart"),
    ),
    "a write after such a script": (
        "stale_override",
        script("{delay: 60}", "restart") + automation(MOTION, f"{ON}, {RUN}, {OFF}"),
        script("{delay: 60}", "restart") + automation(MOTION, f"{ON}, {RUN}, {OFF}", "mode: restart"),
    ),
    "a script that its caller no longer waits for": (
        "stale_override",
        *(
            script(f"{{delay: 60}}, {OFF}", "restart")
            + automation(
                state("binary_sensor.hall"), f"{{if: [{IS_CLEAR}], then: [{each}], else: [{ON}]}}", "mode: restart"
            )
            for each in (call("script.turn_on", "script.s"), RUN)
        ),
    ),
    "an automation that another triggers": (
        "stale_override",
        FORCED.replace("MORE", ""),
        FORCED.replace("MORE", "mode: restart"),
    ),
    "a cover that starts to open": (
        "state_conflict",
        automation(BUTTON, f"{OPEN}, {ON}") + automation(state("cover.a", "to: opening"), OFF),
        automation(BUTTON, call("cover.toggle", "cover.a"))
        + automation(state("cover.a", "to: [opening, closing]"), ON)
        + automation(state("cover.a", "to: [open, closed]"), OFF),
    ),
    "a cover that is sent back at each end": (
        "loop",
        automation(state("cover.a", "from: opening, to: open"), CLOSE)
        + automation(state("cover.a", "from: closing"), OPEN),
        automation(state("cover.a", "from: opening, to: open"), CLOSE) + automation(BUTTON, OPEN),
    ),
    "a vacuum that sets out whenever it is back": (
        "loop",
        automation(state("vacuum.a", "to: docked, for: 60"), call("vacuum.start", "vacuum.a")) + RECALLED,
        automation(state("vacuum.a", "to: docked"), ON) + RECALLED,
    ),
    "a lock that reports its latch": (
        "state_conflict",
        *(
            automation(BUTTON, f"{call(each, 'lock.a')}, {ON}") + automation(state("lock.a", "to: open"), OFF)
            for each in ("lock.open", "lock.unlock")
        ),
    ),
    "a timer that motion does not restart": (
        "stale_override",
        WITH_TIMER + automation(MOTION, f"{ON}, {{if: [{IS_IDLE}], then: [{START}]}}") + automation(END, OFF),
        WITH_TIMER + automation(MOTION, f"{ON}, {START}") + automation(END, OFF),
    ),
    "a scene that another automation saves": (
        "state_conflict",
        *(
            automation(MOTION, f"{{action: scene.create, data: {{scene_id: s, snapshot_entities: {each}}}}}")
            + automation(BUTTON, "{scene: scene.s}")
            + automation(BUTTON, OFF)
            for each in ("light.hall", "light.bed")
        ),
    ),
    "play or pause, twice": (
        "redundant",
        *(automation(BUTTON, PLAY_PAUSE) + automation(each, f"{PLAY_PAUSE}, {ON}") for each in (BUTTON, MOTION)),
    ),
    "two ways to arm": (
        "state_conflict",
        *(
            automation(state("alarm_control_panel.a", "to: arming"), ON)
            + automation(BUTTON, call("alarm_control_panel.alarm_arm_home", "alarm_control_panel.a"))
            + automation(each, call("alarm_control_panel.alarm_arm_away", "alarm_control_panel.a"))
            for each in (BUTTON, MOTION)
        ),
    ),
    "a player that is paused and resumed": (
        "loop",
        automation(state("media_player.a", "to: playing"), PAUSE)
        + automation(state("media_player.a", "to: paused"), PLAY),
        automation(state("media_player.a", "to: [playing, paused]"), ON)
        + automation(BUTTON, PAUSE)
        + automation(MOTION, PLAY),
    ),
    "playing against off": opposed(PLAY, "media_player.a"),
    "faster against off": opposed(call("fan.increase_speed", "fan.a"), "fan.a"),
    "a computed speed against off": opposed(call("fan.set_percentage", "fan.a", "percentage: '{{ 2 * 9 }}'"), "fan.a"),
    "two thresholds of one automation": (
        "state_conflict",
        by_trigger((lux("below: 10"), ON), (lux("below: 50"), OFF)),
        "input_number: {low: {min: 0, max: 9}, high: {min: 10, max: 99}}\nautomation:\n"
        + by_trigger((lux("below: input_number.low"), ON), (lux("above: input_number.high"), OFF)),
    ),
    "two times of one automation": (
        "state_conflict",
        *(by_trigger((at(each), ON), ("{trigger: time_pattern, minutes: /15}", OFF)) for each in ("07:00", "07:01")),
    ),
    "a pattern in some hours": pattern("hours: /5, minutes: /2", "10:04", "11:04"),
    "uneven minutes in some hours": pattern("hours: /2, minutes: /7", "22:56", "22:57"),
    "uneven seconds": pattern("seconds: /7", "11:04:56", "11:04:57"),
    "every second of one minute": pattern("minutes: 4, seconds: '*'", "11:04:30", "11:05"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_and_its_fix_is_clean(name, pool, tmp_path):
    assert_found_and_fixed(*CASES[name], pool, tmp_path)
    assert found(imported(CASES[name][1], tmp_path), pool)  # Its timeline replays.


@pytest.mark.parametrize(
    "text",
    [
        WITH_TIMER + automation(f"{BUTTON}, {END}", f"{START}, {call('light.toggle', 'light.hall')}"),
        automation(BUTTON, f"{ON}, {call('automation.trigger', 'automation.a')}", "alias: a"),
        automation(BUTTON, CANCEL, when("{condition: state, entity_id: timer.t, state: active}"))
        + automation(event("timer.cancelled"), ON),
        automation(MOTION, call("light.turn_{{ trigger.to_state.state }}", "light.hall")),
        automation(CLEAR, f"{{wait_template: \"{{{{ is_state('binary_sensor.hall', 'off') }}}}\"}}, {OFF}"),
        automation(state("climate.a", "to: heat"), call("climate.turn_on", "climate.a")),
        "input_select: {m: {options: [a, b, c]}}\nautomation:\n"
        + automation(
            BUTTON,
            call("input_select.select_next", "input_select.m"),
            when("\"{{ is_state('input_select.m', 'c') }}\""),
        ),
    ],
)
def test_what_an_action_does_inside_is_no_fault(text, pool, tmp_path):
    report = verified(text, pool, tmp_path)
    assert (report.status, [each.message for each in report.findings if each.severity != "info"]) == ("clean", [])


@pytest.mark.parametrize(
    ("trigger", "more", "copies", "status"),
    [
        ("automation_triggered", "mode: queued", 1, "conflicts"),
        ("call_service", "mode: parallel", 1, "conflicts"),
        ("automation_triggered", "", 2, "unverified"),
        ("automation_triggered", "", 1, "clean"),
        ("automation_triggered, event_data: {entity_id: automation.other}", "mode: queued", 1, "clean"),
        (
            "automation_triggered",
            "mode: queued, " + when("'{{ trigger.event.data.entity_id != this.entity_id }}'"),
            1,
            "clean",
        ),
    ],
)
def test_a_logger_that_hears_itself_is_not_clean(trigger, more, copies, status, pool, tmp_path):
    text = "".join(
        automation(event(trigger), f"{{action: notify.n{n}}}", f"alias: a{n}, {more}") for n in range(copies)
    )
    assert verified(text, pool, tmp_path).status == status


@pytest.mark.parametrize(
    ("mode", "call", "status"),
    [
        ("parallel", RUN, "holds"),
        ("single", call("script.turn_on", "script.s"), "holds"),
    ],
)
def test_a_property_is_not_proved_of_calls_that_may_be_dropped(mode, call, status, pool, tmp_path):
    text = script(LIT, mode) + automation(BUTTON, call) + automation(MOTION, call)
    project = declaring(imported(text, tmp_path), "light.hall.state", '"off"')
    claim = 'never light.hall.state == "unknown"'
    assert decide(project, claim, pool).status == status


@pytest.mark.parametrize(("limit", "status"), [("60s", "holds"), ("59s", "violated")])
def test_a_timer_keeps_its_time_in_a_property(limit, status, pool, tmp_path):
    text = WITH_TIMER + automation(BUTTON, f"{ON}, {START}", when(IS_IDLE)) + automation(IDLE, OFF)
    project = declaring(declaring(imported(text, tmp_path), "light.hall.state", '"off"'), "timer.t.state", '"idle"')
    claim = f'light.hall.state == "on" leads to light.hall.state == "off" within {limit} unless restart'
    assert decide(project, claim, pool).status == status
