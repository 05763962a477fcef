"""Opening, importing, checking the structure and saving, at a usual size and at ten times that."""

import pytest

from workbench.checks.machine_structure import structural_findings
from workbench.checks.machine_validation import machine_problems
from workbench.formats import registry
from workbench.formats.files import save_all
from workbench.language.parsing import parse_condition, parse_label, parse_steps
from workbench.model.expressions import constant, shared
from workbench.model.layout import Layout
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable


def rules(count):
    def rule(n):
        when, then = f't{n}.state == "on" and env.lux < {n}', f't{n + 1}.state := "on"'
        return Rule(f"r{n}", parse_condition(when), parse_steps(then), f"t{n}")

    positions = {Ref("rule", f"r{n}"): (n * 10.0, 2.5) for n in range(count)}
    return Project(rules=tuple(map(rule, range(count))), layout=Layout(positions))


def ring(count):
    def arrow(n):
        return parse_label(f"go [n < {n}] / n := n + 1", Transition(f"t{n}", f"s{n}", (f"s{(n + 1) % count}",)))

    states = (State("start", "initial", anonymous=True), *(State(f"s{n}") for n in range(count)))
    machine = Machine("ring", states, (Transition("t", "start", ("s0",)), *map(arrow, range(count))))
    return Project(variables=(Variable(shared("n"), "integer", initial=constant(0)),), machines=(machine,))


CASES = pytest.mark.parametrize(
    ("extension", "make", "size"),
    [
        *((".workbench.json", rules, size) for size in (1000, 10_000)),
        *((extension, ring, size) for extension in (".mmd", ".scxml", ".imi") for size in (500, 5000)),
    ],
)


def size_of(project):
    return len(project.rules) or len(project.machines[0].states) - 1


@CASES
def test_read(benchmark, tmp_path, extension, make, size):
    path = tmp_path / f"file{extension}"
    save_all(registry.render(make(size), path))
    assert size_of(benchmark.pedantic(registry.read, ([path],), rounds=3).project) == size


@CASES
def test_save(benchmark, tmp_path, extension, make, size):
    path, project = tmp_path / f"file{extension}", make(size)
    benchmark.pedantic(lambda: save_all(registry.render(project, path)), rounds=3)
    assert path.stat().st_size > 20 * size


@pytest.mark.parametrize("size", [500, 5000])
@pytest.mark.parametrize("check", [machine_problems, structural_findings])
def test_structure(benchmark, check, size):
    assert benchmark.pedantic(check, (ring(size),), rounds=3) == []
