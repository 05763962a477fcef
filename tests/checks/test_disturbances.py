"""Properties of a home, and the disturbances that their violations need."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.home_files import automation, call, event, imported, state
from workbench.checks.verifier import Verifier
from workbench.formats import project_file
from workbench.language.parsing import parse_property
from workbench.language.printing import show_property
from workbench.language.tokens import ExpressionError
from workbench.model.project import Project

OPEN, SHUT = (call(f"switch.turn_{each}", "switch.valve") for each in ("on", "off"))
WATERING = automation(event("go"), f"{OPEN}, {{delay: 600}}, {SHUT}")
AT_START = automation("{trigger: homeassistant, event: start}", SHUT)
GUARD = automation(state("switch.valve", "from: 'off', to: 'on', for: 600"), SHUT) + automation(event("go"), OPEN)
FOLLOWING = automation(state("binary_sensor.dry", "from: 'off', to: 'on'"), OPEN)
RELOCK = automation(state("lock.door", "to: unlocked, for: 300"), call("lock.lock", "lock.door"))
RELOCKED = 'lock.door.state == "unlocked" leads to lock.door.state != "unlocked" within 10min'
LIMITED = 'switch.valve.state == "on" leads to switch.valve.state != "on" within 11min'
FOLLOWS = 'binary_sensor.dry.state == "on" leads to switch.valve.state == "on" within 1s'


@pytest.fixture
def decided(pool, tmp_path):
    def decide(text, claim):
        project = replace(imported(text, tmp_path), properties=(parse_property(claim, "p"),))
        return project, asyncio.run(Verifier(pool).verify(project))

    return decide


@pytest.mark.parametrize(
    ("text", "claim", "fewest", "culprits"),
    [
        (WATERING, f"{LIMITED} unless dropout", ("by_hand",), ("by_hand", "restart")),
        (WATERING, f"{LIMITED} unless by_hand or dropout", ("restart",), ("restart",)),
        (GUARD, f"{LIMITED} unless restart", ("dropout",), ("dropout",)),
        (GUARD, f"{LIMITED} unless dropout", ("restart",), ("restart",)),
        (FOLLOWING, FOLLOWS, ("by_hand",), ("by_hand", "dropout", "restart")),
        (automation(event("go"), call("lock.unlock", "lock.door")), 'never lock.door.state == "unlocked"', (), ()),
        (WATERING, LIMITED.replace("11min", "9min"), (), ()),
        (automation(event("go"), SHUT), 'always switch.valve.state == "on"', (), ()),
        (FOLLOWING, 'always binary_sensor.dry.state == "unknown" unless dropout or restart', (), ()),
    ],
)
def test_a_violation_names_what_it_needs(text, claim, fewest, culprits, decided, pool):
    project, report = decided(text, claim)
    (result,) = report.properties
    assert (result.status, result.disturbances, result.culprits) == ("violated", fewest, culprits)
    assert "monitor" not in repr(result)
    replayed = asyncio.run(Verifier(pool).simulate(project, result.traces[0].scenario)).trace
    assert len(replayed.steps) == len(result.traces[0].steps)


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        (WATERING, f"{LIMITED} unless by_hand or dropout or restart"),
        (WATERING + AT_START, f"{LIMITED} unless by_hand or dropout"),
        (GUARD, f"{LIMITED} unless dropout or restart"),
        (RELOCK, f"{RELOCKED} unless dropout or restart"),
        (FOLLOWING, f"{FOLLOWS} unless by_hand or dropout or restart"),
    ],
)
def test_it_holds_once_they_are_assumed_away(text, claim, decided):
    _, report = decided(text, claim)
    assert [each.status for each in report.properties] == ["holds"]
    assert any("no device drops out" in each for each in report.assumptions)


def test_the_answer_in_words(decided):
    _, report = decided(WATERING, f"{LIMITED} unless dropout")
    assert report.properties[0].message.startswith(
        "It holds, unless switch.valve is changed by hand, or Home Assistant restarts."
    )


def test_assumptions_are_typed_shown_and_saved():
    claim = parse_property("never a.b UNLESS restart, by_hand", "p")
    assert show_property(claim) == "never a.b unless by_hand or restart"
    assert project_file.read(project_file.write(Project(properties=(claim,)))).properties == (claim,)
    with pytest.raises(ExpressionError, match="by_hand, dropout or restart"):
        parse_property("never a.b unless rain", "p")


@pytest.mark.parametrize(
    ("helper", "step", "value", "status"),
    [
        ("input_boolean: {a: {}}", call("input_boolean.turn_on", "input_boolean.a"), '"on"', "holds"),
        ("input_boolean: {a: {initial: on}}", call("input_boolean.turn_on", "input_boolean.a"), '"on"', "holds"),
        ("input_boolean: {a: {initial: off}}", call("input_boolean.turn_on", "input_boolean.a"), '"on"', "violated"),
        (
            "input_number: {a: {min: 0, max: 9, initial: 2}}",
            call("input_number.set_value", "input_number.a", "value: 5"),
            "5",
            "violated",
        ),
        (
            "input_select: {a: {options: [x, y], initial: x}}",
            call("input_select.select_option", "input_select.a", "option: y"),
            '"y"',
            "violated",
        ),
    ],
)
def test_a_restart_puts_a_helper_back_to_its_initial_value(helper, step, value, status, decided):
    text = f"{helper}\nautomation:\n" + automation(event("go"), f"{step}, {call('light.turn_on', 'light.done')}")
    entity = f"{helper.partition(':')[0]}.a"
    claim = f'always not (light.done.state == "on") or {entity}.state == {value} unless by_hand or dropout'
    assert [each.status for each in decided(text, claim)[1].properties] == [status]
