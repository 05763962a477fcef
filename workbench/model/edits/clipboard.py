"""Copy and paste. What was copied is itself a small project, so it can travel as a project file."""

from collections.abc import Iterable

from msgspec.structs import replace

from workbench.model.edits.arranging import relabelled
from workbench.model.edits.changing import put_machine
from workbench.model.edits.connecting import check_parent
from workbench.model.edits.initials import with_initial_arrows
from workbench.model.edits.lookup import agents_in, fresh_name, ids_of, machine_of, thing_named_by, things_in
from workbench.model.edits.parts import parts_of
from workbench.model.edits.renaming import renamed
from workbench.model.expressions import Var, all_of, conjuncts, variables_in
from workbench.model.layout import Layout, Point
from workbench.model.machines import TOP, Hierarchy, Machine
from workbench.model.project import Project
from workbench.model.refs import Ref, RefKind
from workbench.model.rules import Agent, Variable

DUPLICATE_OFFSET = (32.0, 32.0)


def copy(project: Project, refs: Iterable[Ref]) -> Project:
    """Copies the elements into a small project.

    With them go all that is inside them, the transitions between them and the declarations that they use.
    """
    chosen = dict.fromkeys(refs)
    machines = tuple(
        machine if Ref("machine", machine.id) in chosen else _part_of(machine, chosen) for machine in project.machines
    )
    notes = tuple(n for n in project.layout.notes if Ref("note", n.id) in chosen or Ref("machine", n.machine) in chosen)
    fragment = Project(
        things=tuple(ref.id for ref in chosen if ref.kind == "thing"),
        agents=tuple(Agent(ref.owner, ref.id) for ref in chosen if ref.kind == "agent" and ref.id),
        rules=tuple(rule for rule in project.rules if Ref("rule", rule.id) in chosen),
        machines=tuple(machine for machine in machines if machine.states),
        properties=tuple(each for each in project.properties if Ref("property", each.id) in chosen),
        layout=Layout(notes=notes),
    )
    used = set(parts_of((fragment.rules, fragment.machines, fragment.properties)))
    things, present = set(fragment.things), set(_refs(fragment))
    variables = {each.var: each for each in project.variables if each.var in used or thing_named_by(each.var) in things}
    # A Thing keeps the properties that only the rules left behind mention.
    for part in parts_of(project.rules) if things else ():
        if isinstance(part, Var) and thing_named_by(part) in things and part not in used:
            variables.setdefault(part, Variable(part))
    return replace(
        fragment,
        variables=tuple(variables.values()),
        initially=all_of(each for each in conjuncts(project.initially) if variables.keys() >= set(variables_in(each))),
        effects=tuple(e for e in project.effects if not things.isdisjoint(map(thing_named_by, parts_of(e.cause)))),
        layout=replace(relabelled(project.layout, lambda ref: ref if ref in present else None), notes=notes),
    )


def paste(
    project: Project, fragment: Project, offset: Point = (0, 0), machine: str = "", parent: str = TOP
) -> tuple[Project, list[Ref]]:
    """Add what was copied, under fresh names where its own are taken, and say what is new.

    With `machine`, copied states and notes go into that machine; without, states come as a machine of their own.
    """
    if machine:
        check_parent(machine_of(project, machine), parent)
    fragment = renamed(fragment, _fresh_names(project, fragment, machine))
    own = ids_of(fragment.machines)
    notes = tuple(note if note.machine in own else replace(note, machine=machine) for note in fragment.layout.notes)
    declared, old, new = {each.var for each in project.variables}, project.layout, fragment.layout

    # Limits come with the parameters that they limit, and never narrow those that were there.
    limits = (each for each in conjuncts(fragment.initially) if declared.isdisjoint(variables_in(each)))

    def shifted(point: Point) -> Point:
        return point[0] + offset[0], point[1] + offset[1]

    project = replace(
        project,
        things=project.things + fragment.things,
        agents=project.agents + fragment.agents,
        variables=project.variables + tuple(each for each in fragment.variables if each.var not in declared),
        effects=project.effects + tuple(each for each in fragment.effects if each not in project.effects),
        rules=project.rules + fragment.rules,
        machines=project.machines
        + (() if machine else tuple(with_initial_arrows(m, [TOP]) for m in fragment.machines)),
        initially=all_of((project.initially, *limits)),
        properties=project.properties + fragment.properties,
        layout=Layout(
            old.positions | {ref: at if ref.kind == "transition" else shifted(at) for ref, at in new.positions.items()},
            old.bends | {ref: tuple(map(shifted, points)) for ref, points in new.bends.items()},
            old.collapsed | new.collapsed,
            old.notes + notes,
        ),
    )
    if not machine:
        return project, [ref for ref in _refs(fragment) if ref.kind not in ("state", "transition")]
    for part in fragment.machines:
        project = put_machine(project, _merged(machine_of(project, machine), part, parent))
    present = set(_refs(project))
    dropped = set(_refs(fragment)) - present
    project = replace(project, layout=relabelled(project.layout, lambda ref: None if ref in dropped else ref))
    return project, [ref for ref in _refs(fragment) if ref.kind != "machine" and ref in present]


def duplicate(project: Project, refs: Iterable[Ref], offset: Point = DUPLICATE_OFFSET) -> tuple[Project, list[Ref]]:
    """Adds copies beside the originals. States stay in their machine, and in their parent if they share one."""
    chosen = dict.fromkeys(refs)
    machine = next((ref.owner for ref in chosen if ref.kind == "state"), "")
    machine = machine or next((note.machine for note in project.layout.notes if Ref("note", note.id) in chosen), "")
    parents = {
        state.parent
        for state in (machine_of(project, machine).states if machine else ())
        if Ref("state", state.id, machine) in chosen and Ref("state", state.parent, machine) not in chosen
    }
    return paste(project, copy(project, chosen), offset, machine, parents.pop() if len(parents) == 1 else TOP)


def _part_of(machine: Machine, chosen: dict[Ref, None]) -> Machine:
    tree = Hierarchy(machine)
    roots = [state for state in machine.states if Ref("state", state.id, machine.id) in chosen]
    inside = {each.id for root in roots for each in (root, *tree.descendants(root.id))}
    return Machine(
        machine.id,
        tuple(s if s.parent in inside else replace(s, parent=TOP) for s in machine.states if s.id in inside),
        tuple(each for each in machine.transitions if inside.issuperset((each.source, *each.targets))),
        machine.run_to_completion,
        template=machine.template,
    )


def _merged(machine: Machine, part: Machine, parent: str) -> Machine:
    # A region has one initial arrow, and the one that is there stays.
    entered = any(state.kind == "initial" and state.parent == parent for state in machine.states)
    spare = {state.id for state in part.states if entered and state.kind == "initial" and state.parent == TOP}
    states = tuple(replace(s, parent=s.parent or parent) for s in part.states if s.id not in spare)
    transitions = tuple(each for each in part.transitions if each.source not in spare)
    machine = replace(machine, states=machine.states + states, transitions=machine.transitions + transitions)
    return with_initial_arrows(machine, [parent])


def _refs(project: Project) -> list[Ref]:
    return [
        *(Ref("thing", thing) for thing in project.things),
        *(Ref("agent", agent.name, agent.tenant) for agent in project.agents),
        *(Ref("rule", rule.id) for rule in project.rules),
        *(Ref("property", claim.id) for claim in project.properties),
        *(Ref("note", note.id) for note in project.layout.notes),
        *(Ref("machine", machine.id) for machine in project.machines),
        *(Ref("state", state.id, machine.id) for machine in project.machines for state in machine.states),
        *(Ref("transition", each.id, machine.id) for machine in project.machines for each in machine.transitions),
    ]


def _fresh_names(project: Project, fragment: Project, machine: str) -> dict[Ref, str]:
    # Pasted rules may mention Things that were not copied, and a fresh name must not capture those.
    things = things_in(project) if fragment.things else []
    mentioned = set(things_in(fragment)).difference(fragment.things)
    everything = replace(project, things=(*things, *mentioned), agents=tuple(agents_in(project)))
    taken: dict[tuple[RefKind, str], set[str]] = {}
    for ref in _refs(everything):
        taken.setdefault((ref.kind, ref.owner), set()).add(ref.id)
    names = {}
    for ref in _refs(fragment):
        inner = ref.kind in ("state", "transition")
        if machine and ref.kind == "machine":
            names[ref] = machine
        elif machine or not inner:
            used = taken.setdefault((ref.kind, machine if inner else ref.owner), set())
            names[ref] = fresh_name(ref.id, used)
            used.add(names[ref])
    return names
