from fractions import Fraction

import pytest
from msgspec.structs import replace

from tests.checks.test_disturbances import LIMITED, WATERING
from tests.home_files import imported
from tests.ui.results.projects import CLASH, DOOR, example, machine
from workbench.language.parsing import parse_property
from workbench.model.expressions import shared
from workbench.model.project import Project, SearchOptions, Settings
from workbench.model.rules import Variable

COFFEE = example("coffee-machine")
NEVER_DONE = replace(COFFEE, properties=(parse_property("never machine is cdone", "no-coffee"),))


@pytest.fixture
def panel(results):
    return results.properties


def click_at(user, plot, x, y):
    user.click(plot, plot.pixel_of((Fraction(x), Fraction(y))))
    user.settle()


def test_each_property_shows_its_status_and_the_region_in_words(verify, panel, texts):
    verify(COFFEE)
    assert panel.isVisible()
    assert [text.split()[-1] for text in texts(panel.table)] == ["(holds)", "(holds)"]
    assert (panel.sentence.text() + panel.words.text()).count("p3 >= p2") == 1
    assert "states explored" in panel.effort.text()


def test_a_click_on_a_bad_point_gives_a_counterexample_for_those_values(verify, panel, user, results):
    verify(NEVER_DONE)
    plot = panel.region.plot
    assert (plot.plane.x, plot.plane.y) == ("p2", "p3")
    x, y = plot.plane.x_span[1] / 5, plot.plane.y_span[1] * 4 / 5
    user.fill("Value of p1", "7/3")
    click_at(user, plot, y, x)
    assert results.stepper.playback.run is None
    assert panel.region.readout.text().endswith("The property holds.")
    click_at(user, plot, x, y)
    values = results.stepper.playback.trace.values_at(0)
    assert [values[shared(name)].data for name in ("p1", "p2", "p3")] == [Fraction(7, 3), x, y]


def test_the_plot_works_by_keyboard_and_axes_can_be_changed(verify, panel, user, results):
    verify(NEVER_DONE)
    view = panel.region
    view.axes[0].setFocus()
    user.press("Up")
    assert (view.plot.plane.x, view.plot.plane.y) == ("p1", "p3")
    user.find("Slider for p2").setFocus()
    user.press("End")
    assert view.plot.plane.fixed["p2"] > 0
    user.press("Home")
    view.plot.setFocus()
    user.press("Right", "Up", "Return")
    user.settle()
    values = results.stepper.playback.trace.values_at(0)
    assert (values[shared("p1")].data, values[shared("p3")].data) == view.plot.point


def test_a_search_that_is_cut_short_is_marked_and_calls_no_point_safe(verify, panel, user):
    variables = (Variable(shared("x"), "clock"), Variable(shared("y"), "clock"), Variable(shared("p"), "parameter"))
    ticking = machine("m", ("a", "a", "[x == 1] / x := 0"), ("a", "bad", "[x == 0 and y == p]"))
    claim = parse_property("never m is bad", "safe")
    settings = Settings(search=SearchOptions(depth=4))
    verify(Project(variables=variables, machines=(ticking,), properties=(claim,), settings=settings))
    panel.come_forward()
    assert panel.heading.text() == "Violated, inexact"
    assert "cut short" in panel.effort.text()
    click_at(user, panel.region.plot, Fraction(1, 2), 0)
    assert "Not known" in panel.region.readout.text()


def test_a_result_turns_stale_and_leaves_a_claim_that_is_reworded(verify, panel, document):
    verify(DOOR)
    assert panel.heading.text() == "Violated"
    document.apply("Remove", replace(DOOR, rules=()))
    assert panel.heading.text() == "Stale, was violated"
    document.apply("Reword", replace(DOOR, properties=(parse_property("reachable door.open", "stays-shut"),)))
    assert panel.heading.text() == "Not verified yet"


def test_the_plot_gets_its_room_also_when_the_user_opens_the_panel(verify, panel, user, shell):
    verify(replace(NEVER_DONE, rules=CLASH.rules))
    before = shell.window.views.height()
    user.press("Ctrl+5")
    user.settle()
    assert shell.window.views.height() < before


def test_one_click_assumes_a_disturbance_away(verify, panel, user, document, tmp_path):
    claim = parse_property(f"{LIMITED} unless dropout", "limited")
    verify(replace(imported(WATERING, tmp_path), properties=(claim,)))
    assert panel.sentence.text().startswith("It holds, unless switch.valve is changed by hand, or")
    for offered in (["by_hand", "restart"], ["restart"]):
        assert [name for name, offer in panel.assume.items() if offer.isVisible()] == offered
        user.click(panel.assume[offered[0]])
        user.settle()
    assert (panel.heading.text(), len(document.project.properties[0].unless)) == ("Holds", 3)
