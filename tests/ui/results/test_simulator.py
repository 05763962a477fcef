from fractions import Fraction

import pytest
from msgspec.structs import replace

from tests.ui.results.projects import BLINKER, COOL, DOOR, example, rule
from workbench.language.parsing import parse_triggers
from workbench.model.expressions import TRUE, Var, shared
from workbench.model.project import Project
from workbench.model.refs import Ref

COFFEE = example("coffee-machine")


@pytest.fixture
def simulate(document, user, results):
    def started(project):
        document.load(project)
        user.press("F7")
        user.settle()
        return results.stepper.view

    return started


@pytest.fixture
def enter(user):
    def entered(field, text):
        user.fill(field, text)
        user.settle()

    return entered


def active(document):
    return [state.id for state in document.spotlight.states]


def test_change_an_input_then_fire_what_it_enables(simulate, enter, click_row, user, document, results):
    view = simulate(DOOR)
    assert document.spotlight.enabled == frozenset()
    enter("New value", "true")
    assert document.spotlight.enabled == {Ref("rule", "let-in")}
    click_row(view.moves.options, [option.move.kind for option in results.simulator.options].index("fire"))
    user.settle()
    assert document.spotlight.values[Var("thing", "door", "open")] == TRUE


def test_enter_fires_and_going_back_branches(simulate, user, document, playback):
    simulate(BLINKER)
    for key in ("Return", "Return", "Return", "Alt+Home", "Return"):
        user.press(key)
        user.settle()
    assert (active(document), playback.last) == (["dim"], 1)


def test_time_passes_exactly_and_only_as_far_as_the_invariant_allows(
    simulate, enter, user, results, document, playback
):
    view = simulate(COFFEE)
    view.moves.variable.setCurrentText("p2")
    enter("New value", "2")
    results.simulator.fire_element(Ref("transition", "t2", "machine"))
    user.settle()
    enter("Time to wait", "1/3")
    assert (playback.step.time, document.spotlight.values[shared("y")].data) == (Fraction(1, 3),) * 2
    enter("Time to wait", "5s")
    assert playback.step.time == Fraction(1, 3)
    assert view.ending.text() == results.simulator.failure != ""


def test_a_value_that_does_not_parse_is_explained(simulate, enter, playback):
    view = simulate(DOOR)
    enter("New value", "1 +")
    assert view.moves.complaint.text().startswith("New value: ")
    assert playback.last == 0


def test_a_simulation_from_a_counterexample_leaves_it_to_go_back_to(verify, user, playback):
    verify(DOOR)
    user.click("Step through")
    found = playback.trace
    for key in ("Alt+Right", "Shift+F7", "Return"):
        user.press(key)
        user.settle()
    assert [run.title for run in playback.runs] == ["stays-shut", "Simulation"]
    assert (playback.runs[0].trace, playback.trace.steps[1].move) == (found, found.steps[1].move)


def test_a_simulation_follows_an_edit(simulate, enter, user, document, playback):
    simulate(DOOR)
    enter("New value", "true")
    document.apply("Rename", replace(DOOR, rules=(rule("other", "door.bell", "door.open := true"),)))
    user.settle()
    assert (playback.index, playback.stale, document.spotlight.enabled) == (1, False, {Ref("rule", "other")})


def test_all_paths_up_to_a_depth(simulate, user, click_row, document):
    view = simulate(BLINKER)
    view.tabs.setCurrentWidget(view.paths)
    user.fill("Depth", "2")
    user.click("List paths")
    user.settle()
    assert view.paths.status.text() == "1 path from step 0."
    click_row(view.paths.table, 0)
    assert active(document) == ["bright"]


def test_an_invalid_project_says_why_it_cannot_run(simulate, user):
    simulate(Project(rules=(COOL, COOL)))
    assert user.banners()[0].startswith("The simulation cannot start.")


def test_all_paths_of_an_automation(simulate, user, click_row, document):
    automation = replace(rule("let-in", "true", "door.open := true"), on=parse_triggers("door.bell changes to true"))
    view = simulate(replace(DOOR, rules=(automation,)))
    view.tabs.setCurrentWidget(view.paths)
    user.fill("Depth", "2")
    user.click("List paths")
    user.settle()
    fired = set()
    for row in range(min(view.paths.table.row_count, 4)):
        click_row(view.paths.table, row)
        fired |= document.spotlight.fired
    assert fired == {Ref("rule", "let-in")}


def test_the_newest_step_is_wholly_in_view(simulate, user):
    steps = simulate(COFFEE).steps
    for _ in range(12):
        user.click("Wait")
        user.settle()
        assert steps.visualRect(steps.currentIndex()).bottom() < steps.viewport().height()
    assert steps.current_row == 12
