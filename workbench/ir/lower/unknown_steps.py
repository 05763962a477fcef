"""A step in a Mermaid diagram that is not understood may write any variable, and reset any clock."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.language.printing import show_variable
from workbench.model.expressions import Unknown, number
from workbench.model.footprints import assigned_variables, machine_steps
from workbench.model.machines import Machine, with_steps_changed
from workbench.model.project import Project
from workbench.model.steps import Branch, Script, Step, Write, flatten


def with_sketched_steps(project: Project) -> Project:
    if not any(map(_has_sketched_steps, project.machines)):
        return project
    written = set(assigned_variables(project))
    # What nothing else writes is an input, which can have any value already.
    exposed = [each for each in project.variables if each.type == "clock" or (each.var in written and not each.input)]

    def opened(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if isinstance(step, Branch):
                yield Branch(step.condition, tuple(opened(step.then)), tuple(opened(step.otherwise)))
                continue
            yield step
            for each in exposed if isinstance(step, Script) else ():
                assert isinstance(step, Script)
                write = Write(each.var, number(0) if each.type == "clock" else Unknown(step.text))
                yield Branch(Unknown(f"{step.text} writes {show_variable(each.var)}"), (write,))

    return replace(
        project,
        machines=tuple(with_steps_changed(m, opened) if _has_sketched_steps(m) else m for m in project.machines),
    )


def _has_sketched_steps(machine: Machine) -> bool:
    steps = flatten(machine_steps(machine)) if machine.imported_from == "mermaid" and not machine.is_scxml else ()
    return any(isinstance(step, Script) for step in steps)
