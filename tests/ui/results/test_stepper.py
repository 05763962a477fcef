import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QApplication

from tests.ui.results.projects import DOOR, FLICKER, example, rule
from workbench.model.expressions import TRUE, Var, constant, shared
from workbench.model.project import SearchOptions, Settings
from workbench.model.refs import Ref
from workbench.model.traces import Move, Scenario, SearchNode, Trace, TraceStep
from workbench.ui.results.search_graph import grid_places

COFFEE = example("coffee-machine")
OPEN = Var("thing", "door", "open")


@pytest.fixture
def step_through(verify, user, results):
    """Verifies a project and opens the path of its first property."""

    def opened(project):
        verify(project)
        user.click("Step through")
        user.settle()
        return results.stepper.view

    return opened


def test_the_selected_step_drives_canvas_source_and_variables(step_through, user, document, texts):
    view = step_through(DOOR)
    assert document.spotlight.fired == frozenset()
    user.press("End")
    spotlight = document.spotlight
    assert (spotlight.fired, spotlight.changed, spotlight.values[OPEN]) == ({Ref("rule", "let-in")}, {OPEN}, TRUE)
    assert view.state.source.text() == "when door.bell then door.open := true"
    state = dict(zip(texts(view.state.table), texts(view.state.table, 1), strict=True))
    assert state == {"door.bell": "true", "door.open": "true (was false)"}


def test_keys_buttons_slider_and_timeline_all_select_a_step(step_through, user, playback, document):
    view = step_through(COFFEE)
    last, visited = playback.last, []
    for key in ("Alt+Right", "Right", "Alt+Left", "Alt+End", "Up", "Alt+Home"):
        user.press(key)
        visited.append(playback.index)
    assert visited == [1, 2, 1, last, last - 1, 0]
    user.click("Last Step")
    assert document.spotlight.states == {Ref("state", "cdone", "machine")}
    user.click(view.timeline, (int(view.timeline.x_of(2)) + 2, 30))
    assert (playback.index, view.slider.value(), view.steps.current_row) == (2, 2, 2)
    view.slider.setFocus()
    user.press("Left")
    assert playback.index == 1


def test_play_runs_to_the_end_and_stops(step_through, user, playback):
    step_through(DOOR)
    for _ in range(3):
        user.click("Speed of playing")
    user.press("F9")
    user.wait_until(lambda: not playback.playing)
    assert playback.index == playback.last == 2


def test_an_endless_run_goes_round_its_cycle(verify, user, results, document):
    verify(FLICKER)
    user.press("Ctrl+5", "Return")
    view = results.stepper.view
    assert "for ever" in view.ending.text()
    user.press("End")
    seen = []
    for _ in range(4):
        user.press("Right")
        seen += [ref.id for ref in document.spotlight.fired]
    assert seen == ["1-to-2", "2-to-1"] * 2


def test_the_symbolic_form_shows_constraints_in_place_of_clocks(step_through, user, texts):
    view = step_through(COFFEE)
    user.press("End")
    assert {"x", "p2"} <= set(texts(view.state.table))
    user.click("Symbolic")
    assert texts(view.state.table) == ["machine"]
    assert "p3" in view.state.source.text()


def test_switching_between_solutions(step_through, user, playback):
    step_through(replace(example("fischer"), settings=Settings(search=SearchOptions(solutions=2))))
    first = playback.trace
    user.press("Ctrl+F9")
    assert playback.run.title.startswith("2 of 2: ")
    assert playback.trace != first


def test_the_search_graph_follows_the_step_and_selects_one(step_through, user, playback):
    view = step_through(COFFEE)
    view.tabs.setCurrentWidget(view.graph)
    path = [index for index, node in enumerate(view.graph.nodes) if node.on_path]
    user.click(view.graph, view.graph.box_of(path[1]).center())
    assert [state.id for state in playback.step.states] == ["add_sugar"]
    user.press("Alt+End")
    assert view.graph.current == path[-1]


def test_graph_nodes_never_share_a_place_and_the_path_is_on_top():
    nodes = [SearchNode(parent, "", "", index in (0, 2, 5)) for index, parent in enumerate((None, 0, 0, 1, 1, 2, 2))]
    places = grid_places(nodes)
    assert len(set(places)) == len(nodes)
    assert [row == 0 for _, row in places] == [node.on_path for node in nodes]


def test_the_spotlight_lasts_while_the_panel_is_in_front(step_through, user, document):
    step_through(DOOR)
    user.click("Close Path")
    assert document.spotlight is None
    step_through(DOOR)
    user.shell.window.docks["path"].hide()
    assert document.spotlight is None
    user.press("Ctrl+6")
    assert document.spotlight is not None
    user.click("Close Path")
    assert document.spotlight is None


def test_an_edit_marks_the_path_and_a_replay_goes_as_far_as_it_still_can(step_through, user, document, playback):
    view = step_through(DOOR)
    document.apply("Fix", replace(DOOR, rules=(rule("let-in", "door.bell and door.open", "door.open := true"),)))
    assert "has changed" in view.ending.text()
    user.click("Replay")
    user.settle()
    assert "Step 2 is not possible" in view.ending.text()
    assert (playback.last, playback.stale) == (1, False)


def test_a_trace_is_saved_loaded_and_copied(step_through, user, playback, tmp_path):
    step_through(COFFEE)
    found = playback.trace
    user.click("Save Trace")
    user.choose_file(tmp_path / "coffee")
    user.settle()
    user.click("Close Path")
    user.click("Load trace…")
    user.choose_file(tmp_path / "coffee.trace")
    user.settle()
    assert (playback.trace.scenario, playback.trace.ending, user.banners()) == (found.scenario, found.ending, [])
    assert [step.constraints for step in playback.trace.steps] == [step.constraints for step in found.steps]
    user.click("Copy Path as Text")
    assert "machine is in cdone" in QApplication.clipboard().text()


@pytest.mark.parametrize(
    ("condition", "said", "opens"),
    [("door.bell and door.open", "cannot be replayed", False), ("door.bell or door.open", "has changed", True)],
)
def test_a_stale_file_never_shows_a_false_run(step_through, user, playback, document, tmp_path, condition, said, opens):
    step_through(DOOR)
    user.click("Save Trace")
    user.choose_file(tmp_path / "door.trace")
    user.settle()
    document.load(replace(DOOR, rules=(rule("let-in", condition, "door.open := true"),)))
    user.click("Load trace…")
    user.choose_file(tmp_path / "door.trace")
    user.settle()
    assert said in user.banners()[0]
    assert (playback.run is not None, playback.trace.ending) == (opens, "")


def test_a_path_of_maude_terms_needs_no_project(results, shell, user, document, texts):
    term = Var("hidden", "", "term")
    steps = (
        TraceStep(None, "Start", ((term, constant("f(a)")),)),
        TraceStep(Move("fire"), "r", ((term, constant("b")),)),
    )
    results.stepper.open("search", [Trace(Scenario(), steps)])
    user.press("Alt+Right")
    assert texts(results.stepper.view.state.table, 1) == ["b (was f(a))"]
    assert document.spotlight is None
    assert "console" in shell.actions["path.continue"].reason


def test_numbers_beyond_floats_are_plotted(results):
    steps = tuple(TraceStep(Move("delay"), "", ((shared("x"), constant(10**n)),), time=10**n) for n in (0, 400, 800))
    results.stepper.open("huge", [Trace(Scenario(), steps)])
    timeline = results.stepper.view.timeline
    timeline.grab()
    assert timeline.x_of(0) < timeline.x_of(1) < timeline.x_of(2)


def test_the_arrow_keys_reach_every_node_of_the_search_graph(step_through, user, playback):
    view = step_through(example("fischer"))
    graph = view.graph
    view.tabs.setCurrentWidget(graph)
    graph.setFocus()
    places, seen = grid_places(graph.nodes), set()
    for column in range(max(x for x, _ in places) + 1):
        for _ in range(sum(x == column for x, _ in places)):
            seen.add(graph.current if graph.aside is None else graph.aside)
            user.press("Down")
        user.press("Right")
        user.press(*["Up"] * 12)
    assert seen == set(range(len(graph.nodes))) and any(not node.on_path for node in graph.nodes)


def test_enter_on_a_folded_node_goes_to_the_one_that_covers_it(step_through, user, results, playback):
    view = step_through(DOOR)
    nodes = [replace(each, folded_into=None) for each in view.graph.nodes if each.on_path]
    nodes.append(replace(nodes[1], parent=0, on_path=False, folded_into=0))
    results.stepper.open("Folded", [playback.trace], tuple(nodes), project=DOOR)
    view.tabs.setCurrentWidget(view.graph)
    view.graph.setFocus()
    user.press("Right", "Down")
    assert "Folded: state 0 covers it" in view.graph.accessibleDescription()
    user.press("Return")
    assert view.graph.aside == 0


@pytest.mark.parametrize("leave", ["close", "load"])
def test_a_path_stands_beside_a_tall_diagram_and_gives_its_room_back(step_through, user, shell, document, leave):
    document.load(DOOR)
    user.settle()
    before = shell.window.views.size()
    step_through(DOOR)
    user.settle()
    assert shell.window.views.height() > 600 and shell.window.views.width() < before.width()
    shell.actions["path.close"].trigger() if leave == "close" else document.load(FLICKER)
    user.settle()
    assert shell.window.views.size() == before


def test_the_timeline_of_a_long_path_keeps_a_peak_of_one_step(results, user):
    def picture(peak):
        def step(n):
            level = 100 if n == peak else n % 2
            return TraceStep(Move("input") if n else None, "", ((shared("x"), constant(level)),))

        results.stepper.open("Long", [Trace(Scenario(), tuple(map(step, range(5000))))])
        timeline = results.stepper.view.timeline
        user.wait_until(lambda: timeline.grab() and timeline._picture)
        return timeline.grab().toImage()

    assert picture(2001) == picture(2001) != picture(3002)
