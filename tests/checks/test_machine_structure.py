import pytest
from hypothesis import given
from msgspec.structs import replace

from tests.formats.machines import machines
from tests.formats.reading import imported
from tests.language.strategies import quick
from workbench.checks.machine_structure import structural_findings
from workbench.model.events import Event
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.rules import Rule

HISTORY = '%% workbench state {"drawn": "h", "kind": "history"}\n'
REGIONS = "state P { [*] --> a; a --> a2; a2 --> a2\n--\n[*] --> b; b --> b2; b2 --> b2 }\n"


@pytest.fixture
def diagram(tmp_path):
    return lambda body: imported(tmp_path / "m.mmd", "stateDiagram\n" + body).project


def found(project):
    return sorted(" ".join((each.kind, *(ref.id for ref in each.elements))) for each in structural_findings(project))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("[*] --> a; a --> b; b --> a", []),
        ("[*] --> a; a --> [*]", []),
        ("[*] --> a; a --> a", []),
        ("[*] --> a; a --> done", ["dead_end done"]),
        ("a --> b", ["dead_end b", "missing_initial m"]),
        ("", ["missing_initial m"]),
        ("[*] --> a; a --> a; b --> a", ["unreachable b"]),
        ("[*] --> a; a --> [*]; a --> b; b --> c; c --> b", ["cannot_finish b c"]),
        ("[*] --> P; state P { [*] --> a }; P --> [*]", []),
        ("[*] --> P; state P { [*] --> a; a --> [*] }", []),
        ("[*] --> P; state P { [*] --> a; a --> c; state c <<choice>> }; P --> P", ["dead_end c"]),
        ("[*] --> P; state P { a --> b; b --> a }", ["missing_initial P"]),
        ("[*] --> b; state P { a --> b; b --> a }", []),
        ("[*] --> b; state P { [*] --> a; a --> b; b --> b }", ["unreachable a"]),
        ("[*] --> x; x --> x; state P { [*] --> a; a --> a }", ["unreachable P a"]),
        (HISTORY + "[*] --> h; state P { h; [*] --> a; a --> a }", []),
        (HISTORY + "[*] --> h; state P { h --> b; b --> b; [*] --> a; a --> a }", ["unreachable a"]),
        (REGIONS + "[*] --> P", []),
        (REGIONS + "[*] --> a2", ["unreachable a"]),
        (REGIONS + "state f <<fork>>; [*] --> f; f --> a2; f --> b2", ["unreachable a", "unreachable b"]),
        (REGIONS + "[*] --> P; a2 --> [*]", []),
        ("[*] --> P; state P { [*] --> a; a --> a\n--\nb --> c; c --> b }", ["missing_initial P"]),
        ("[*] --> a; a --> a : go / raise ping", ["unhandled_event t2"]),
        ("[*] --> a; a --> a : go / raise ping\na --> a : ping", []),
    ],
)
def test_findings(diagram, body, expected):
    assert found(diagram(body)) == expected


def test_a_transition_without_a_target_does_not_leave():
    states = (State("i", "initial"), State("a"))
    machine = Machine("m", states, (Transition("t1", "i", ("a",)), Transition("t2", "a", (), ("tick",))))
    assert found(Project(machines=(machine,))) == ["dead_end a"]


def test_a_prefix_or_a_rule_can_handle_an_event(diagram):
    project = diagram("[*] --> a; a --> a : error / raise error.disk")
    assert found(project) == ["unhandled_event t2"]
    assert found(replace(project, machines=(replace(project.machines[0], run_to_completion=True),))) == []
    assert found(replace(project, rules=(Rule("r", on=(Event("error.disk"),)),))) == []


def test_a_broken_machine_does_not_hide_the_findings_of_another(diagram):
    project = diagram("[*] --> a")
    broken = Machine("broken", (State("a", parent="a"),))
    assert found(replace(project, machines=(broken, *project.machines))) == ["dead_end a"]


@quick()
@given(machines())
def test_the_order_of_states_and_transitions_changes_nothing(machine):
    def summary(each):
        return {(f.kind, frozenset(f.elements)) for f in structural_findings(Project(machines=(each,)))}

    assert summary(machine) == summary(
        replace(machine, states=machine.states[::-1], transitions=machine.transitions[::-1])
    )


def severities(project, imported_from):
    machines = tuple(replace(each, imported_from=imported_from) for each in project.machines)
    return {each.kind: each.severity for each in structural_findings(replace(project, machines=machines))}


@pytest.mark.parametrize(
    ("body", "imported_from", "kind", "severity"),
    [
        ("[*] --> a; a --> b", "", "dead_end", "error"),
        ("[*] --> a; a --> b", "mermaid", "dead_end", "warning"),
        ("[*] --> a; a --> b; a --> [*]", "scxml", "dead_end", "error"),
        ("[*] --> a; a --> b", "imitator", "dead_end", "info"),
        ("[*] --> P; state P { a\n--\n[*] --> b; b --> c; c --> b }", "", "dead_end", "warning"),
        ("[*] --> P; state P { a\n--\n[*] --> b; b --> [*] }", "", "dead_end", "error"),
        ("a --> b; b --> a", "", "missing_initial", "error"),
        ("a --> b; b --> a", "mermaid", "missing_initial", "warning"),
        ("[*] --> P; state P { a }; P --> P", "", "missing_initial", None),
    ],
)
def test_severities(diagram, body, imported_from, kind, severity):
    assert severities(diagram(body), imported_from).get(kind) == severity


@pytest.mark.parametrize(
    ("invariant", "rest", "locks"),
    [
        ("x <= 5", "a --> b : [x >= 50]", True),
        ("5 >= x", "a --> b : go [x > 5 or x == 7]", True),
        ("x < 5", "a --> b : [x >= 5]", True),
        ("x <= 5", "a --> b : after 6", True),
        ("x <= 5", "a --> b : [x >= 5]", False),
        ("x <= 5", "a --> b : after 5", False),
        ("x <= 5", "a --> b : [x >= 50 or x < 1]", False),
        ("x <= 5", "a --> b : [x >= 50]\na --> a : / x = 0", False),
        ("x <= 5", "a --> b : [x >= 50]\nstate P { a }\nP --> b : stop", False),
        ("x <= 5", "a --> b : [x >= 50]\nstate P { a\n--\nc --> c : / x = 0\n}", False),
    ],
)
def test_a_time_lock_that_needs_no_search(diagram, invariant, rest, locks):
    project = diagram(
        '%% workbench variable {"var": "x", "type": "clock"}\n'
        f'%% workbench state {{"drawn": "a", "invariant": "{invariant}"}}\n[*] --> a\nb --> b\n{rest}'
    )
    assert ("time_lock a" in found(project)) == locks
    assert "time_lock" not in severities(project, "imitator")
