"""The overview of a home, the focus on one part of it, and its table of unknowns."""

import shutil

import pytest

from tests.split_home import write_home
from workbench.model.refs import Ref
from workbench.paths import EXAMPLE_HOME
from workbench.ui.canvas.tabs import DiagramTabs
from workbench.ui.home.feature import HomeCommands
from workbench.ui.results import results_of

EVENING = """\
script:
  wind_down:
    alias: Wind down
    sequence:
      - {action: light.turn_off, target: {entity_id: light.hall}}
      - {action: scene.turn_on, target: {entity_id: scene.sofa_evening}}
automation:
  - id: evening
    alias: Evening
    triggers: [{trigger: time, at: "21:00:00"}]
    actions: [{action: script.wind_down}]
  - id: film
    triggers: [{trigger: time, at: "20:15:00"}]
    actions: [{action: scene.turn_on, target: {entity_id: scene.sofa_evening}}]
  - id: lost
    triggers: [{trigger: time, at: "03:00:00"}]
    actions: [{action: script.elsewhere}]
"""


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(EXAMPLE_HOME, tmp_path / "cottage")
    automations = folder / "automations.yaml"  # Without the race over the blind, it has no error.
    automations.write_text(automations.read_text().replace('at: "07:00:00"', 'at: "06:55:00"', 1))
    return write_home(folder, {"packages/evening.yaml": EVENING})


@pytest.fixture
def tiles(open_home, user):
    open_home()
    return user.find("Groups")


def headings(tiles):
    return {line.text for line in tiles.lines if line.is_heading}


def click_line(user, tiles, text):
    user.click(tiles, tiles.place_of(next(line for line in tiles.lines if line.text == text)).center())
    user.settle()


def cards(shell):
    nodes = shell.service(DiagramTabs).canvas.drawing.nodes
    return {" ".join(node.figure.title): node for node in nodes.values()}


def test_a_home_opens_on_its_areas_and_can_be_regrouped_and_filtered(tiles, user):
    assert headings(tiles) == {"Hall", "Kitchen", "Living room", "Bedroom", "Bathroom", "Garden", "No area"}
    user.pick("Group by", "By file")
    assert "automations.yaml" in headings(tiles)
    user.pick("Group by", "By device")
    user.fill("Filter rules", "humidity")
    assert [line.text for line in tiles.lines] == ["Bathroom fan", "Fan on", "Fan off"]


def test_the_focus_shows_what_touches_a_rule_and_follows_a_script(tiles, user, shell, document):
    user.fill("Filter rules", "evening")
    click_line(user, tiles, "Evening")
    assert cards(shell).keys() == {"Evening", "Wind down"}
    canvas, card = shell.service(DiagramTabs).canvas, cards(shell)["Evening"]
    (call,) = (row for row in card.figure.rows if row.ref)
    assert call.lines == ("run ▸ Wind down",)
    user.double_click(canvas, canvas.widget_point(card.row_box(call).centre))
    user.settle()
    assert document.selection == (Ref("rule", "script.wind_down"),)
    assert {"Evening", "Hall light", "Hall light on motion"} < cards(shell).keys()
    user.double_click(canvas, canvas.widget_point(cards(shell)["Hall light"].heading_box.centre))
    user.settle()
    assert cards(shell).keys() == {"Hall light", "Hall light on motion", "Wind down"}
    user.click("All Groups")
    assert tiles.isVisible()


def test_the_overview_works_by_keyboard_and_returns_when_its_rule_is_deleted(tiles, user, document):
    user.fill("Filter rules", "leak")
    tiles.setFocus()
    user.press("Down", "Down", "Return")
    user.settle()
    (chosen,) = document.selection
    user.press("Del")
    user.settle()
    assert chosen.id not in {rule.id for rule in document.project.rules} and tiles.isVisible() and not tiles.lines


def test_each_unknown_is_listed_once_and_they_are_closed_in_bulk(tiles, user, shell, document):
    user.press("Ctrl+8")
    user.wait_until(lambda: shell.service(HomeCommands).unknowns)
    user.settle()
    panel = shell.service(HomeCommands).unknowns
    scene, script = panel.unknowns
    assert set(scene.rules) == {"evening", "film"} and scene.suggestion.text == "It sets light.sofa to on."
    user.press("Ctrl+A")
    user.click("Use Suggested Answers")
    user.settle()
    assert panel.unknowns == [script] and len(document.project.effects) == 1
    panel.table.setFocus()
    user.press("Ctrl+A")
    user.click(user.find("Accept…", within=panel))
    user.dialog()
    user.type("It only logs")
    user.press("Return")
    user.settle()
    user.press("F5")
    user.settle()
    assert panel.unknowns == [] and results_of(shell).verification.report.status == "clean"


def test_a_simulation_starts_at_rest_filters_its_moves_and_waits_through_a_delay(tiles, user, shell):
    user.press("F7")
    user.settle()
    stepper = results_of(shell).stepper

    def hall_light():
        values = stepper.playback.history.values_at(stepper.playback.index)
        return next(value.data for var, value in values.items() if (var.owner, var.name) == ("light.hall", "state"))

    assert hall_light() == "off"
    user.fill("Filter moves", 'hall motion "on"')
    assert stepper.view.moves.options.row_count == 1
    user.press("Return")
    user.settle()
    user.fill("Time to wait", "1min")
    user.settle()
    assert hall_light() == "on"
    user.fill("Time to wait", "10min")
    user.settle()
    assert hall_light() == "off"


def test_the_interaction_graph_follows_calls_and_names_its_partitions(tiles, user, shell):
    user.press("Ctrl+G")
    user.settle()
    shown = cards(shell)
    assert shown["Evening"].figure.parent == shown["Hall light on motion"].figure.parent
    partitions = {name for name, node in shown.items() if node.holds_others} - {"Independent rules"}
    registry = (EXAMPLE_HOME / ".storage" / "core.entity_registry").read_text()
    assert partitions and all(f'"name": "{name}"' in registry for name in partitions)


def test_an_undecided_call_leads_to_its_unknown(open_home, folder, user, shell):
    watchers = "".join(
        f"  - id: watch_{n}\n    triggers: [{{trigger: state, entity_id: light.spot_{n}}}]\n"
        f"    actions: [{{action: switch.turn_on, target: {{entity_id: switch.fan_{n}}}}}]\n"
        for n in range(4)
    )
    (folder / "packages/evening.yaml").write_text(EVENING + watchers)
    open_home()
    user.press("F5")
    user.settle()
    findings = results_of(shell).findings
    row = next(n for n, each in enumerate(findings.list.rows) if "evening" in getattr(each, "held", ()) and each.reason)
    findings.list.setCurrentIndex(findings.list.model().index(row, 0))
    user.click("Answer Unknowns")
    user.settle()
    panel = shell.service(HomeCommands).unknowns
    assert [panel.unknowns[row].gap.thing for row in panel.table.selected_rows()] == ["scene.sofa_evening"]


@pytest.mark.parametrize("width", [1000, 1280])
def test_verifying_and_a_long_verdict_leave_the_buttons_in_the_toolbar(tiles, user, shell, width):
    shell.window.showNormal()
    shell.window.resize(width, 700)
    user.settle()
    user.press("F5")
    assert shell.window.toolbar_end.isVisible()
    user.settle()
    assert shell.window.toolbar_end.isVisible()
    user.find("Verdict").setText("Conflicts found · " * 12)
    user.settle()
    assert shell.window.width() == width and shell.window.toolbar_end.isVisible()
