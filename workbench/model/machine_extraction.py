"""Cuts one machine out of a project. What the rest did to it then comes from outside."""

from msgspec.structs import replace

from workbench.model.event_sources import EventSources
from workbench.model.expressions import InState, all_of, conjuncts, variables_in, walk
from workbench.model.footprints import machine_expressions, machine_steps, targets_in, writes
from workbench.model.machines import DONE, EventDeclaration, Machine
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project


def only_machine(project: Project, name: str) -> Project:
    """Cuts one machine out of the project.

    With the machines that it invokes, and without properties. Raises ProblemsError.
    """
    chosen = next((each for each in project.machines if each.id == name), None)
    if chosen is None:
        known = ", ".join(f'"{each.id}"' for each in project.machines) or "none"
        raise ProblemsError([Problem("", f'there is no machine "{name}"; the project has {known}')])
    kept = _with_invoked(chosen, project)
    others = [each for each in project.machines if each not in kept]
    expressions = list(machine_expressions(chosen))
    own = set(targets_in(machine_steps(chosen)))
    used = own.union(*map(variables_in, expressions))
    foreign = {each.target for each in project.effects}.union(*map(writes, project.rules))
    foreign.update(var for each in others for var in targets_in(machine_steps(each)))
    tested = {node.machine for each in expressions for node in walk(each) if isinstance(node, InState)} - {name}
    faults = [f'it tests the states of "{each}"; test a variable instead' for each in sorted(tested)]
    clocks = (each.var for each in project.variables if each.type == "clock" and each.var in used & foreign)
    faults += (f"its clock {clock.name} is also set elsewhere" for clock in clocks)
    undeclared = (own & foreign).difference(each.var for each in project.variables)
    faults += (f"{var.owner}.{var.name} is also written elsewhere; declare it" for var in sorted(undeclared))
    if faults:
        raise ProblemsError(Problem(f'machine "{name}" cannot be exported alone', each) for each in faults)
    variables = (each for each in project.variables if each.var in used)
    part = Project(
        project.name,
        variables=tuple(replace(each, input=True) if each.var in own & foreign else each for each in variables),
        machines=tuple(kept),
        initially=all_of(each for each in conjuncts(project.initially) if used.issuperset(variables_in(each))),
        settings=replace(project.settings, checks_file=""),
        accepted=project.accepted,
        declarations=project.declarations,
        channels=project.channels,
    )
    whole, alone = EventSources(project), EventSources(part)
    rest = EventSources(replace(project, machines=tuple(others)))
    events = []
    for event in alone.awaited:
        is_own = event in alone.raised or any(event == DONE + state.id for state in chosen.states)
        if event.startswith(DONE) and not is_own:
            raise ProblemsError([Problem(f'machine "{name}" cannot be exported alone', f"it waits for {event}")])
        is_outside = whole.comes_from_outside(event) or event in rest.raised
        source = "internal" if not is_outside else "both" if is_own else "outside"
        events += [EventDeclaration(event, source)] if source != alone.source(event) else []  # type: ignore[arg-type]
    return replace(part, events=tuple(events))


def _with_invoked(machine: Machine, project: Project) -> list[Machine]:
    family = [machine]
    for parent in family:
        texts = [text for state in parent.states for _, text in state.kept]
        invoked = (each for each in project.machines if each.invoked_as and each not in family)
        family += [each for each in invoked if any(f'"{each.invoked_as}"' in text for text in texts)]
    return family
