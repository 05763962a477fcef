"""The tree that the outline shows. Children are made only when their parent is open."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from workbench.diagrams.cards import card_title
from workbench.language.printing import show_property
from workbench.model.expressions import Var
from workbench.model.machines import TOP, Hierarchy, Machine, State
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.ui.elements import effect_text, variable_ref
from workbench.ui.inventory import Inventory, inventory_of

T = TypeVar("T")

MOST_CHILDREN = 100
_OPEN_UP_TO = 30  # A longer section starts closed, so that the others stay in view.
_VARIABLE_ICONS = {"clock": "timer-outline", "parameter": "tune-variant"}


@dataclass(frozen=True, slots=True)
class OutlineNode:
    title: str
    ref: Ref | None = None  # None for a section, and for the row that stands for those left out.
    children: Callable[[], Iterable["OutlineNode"]] | None = None
    count: int = 0
    icon: str = ""
    tip: str = ""
    starts_open: bool = False


def sections(project: Project) -> Iterator[OutlineNode]:
    names = inventory_of(project)
    yield OutlineNode(project.name or "Project", Ref("project"), tip="The project's settings")
    variable = partial(_variable, names)

    def rule_node(rule: Rule) -> OutlineNode:
        title = card_title(rule, project.is_home)
        return OutlineNode(title, Ref("rule", rule.id), tip=rule.id if title != rule.title else rule.description)

    yield from _section("Rules", project.rules, rule_node)
    yield from _section("Scripts", project.home.scripts, rule_node)
    yield from _section("Machines", project.machines, partial(_machine, alone=len(project.machines) == 1))
    yield from _section(
        "Properties", project.properties, lambda p: OutlineNode(p.id, Ref("property", p.id), tip=show_property(p))
    )
    yield from _section("Things", names.things, lambda name: _owner(names, Ref("thing", name), "thing", name))
    yield from _section(
        "Agents", names.agents, lambda a: _owner(names, Ref("agent", a.name, a.tenant), "tenant", a.tenant)
    )
    yield from _section("Tools", project.tools, lambda t: OutlineNode(t.name, Ref("tool", t.name), tip=t.description))
    yield from _section("Approvals", project.approvals, lambda each: OutlineNode(each.name, Ref("approval", each.name)))
    yield from _section("Environment", names.variables_of("env"), variable)
    yield from _section("Variables", names.variables_of("shared"), variable)
    effects = list(enumerate(project.effects))
    yield from _section("Physical effects", effects, lambda e: OutlineNode(effect_text(e[1]), Ref("effect", str(e[0]))))
    yield from _section(
        "Notes", project.layout.notes, lambda note: OutlineNode(note.text or "Empty note", Ref("note", note.id))
    )


def _section(title: str, items: Sequence[T], node: Callable[[T], OutlineNode]) -> Iterator[OutlineNode]:
    if items:
        yield OutlineNode(
            title, children=lambda: _first_of(items, node), count=len(items), starts_open=len(items) <= _OPEN_UP_TO
        )


def _first_of(items: Sequence[T], node: Callable[[T], OutlineNode]) -> Iterator[OutlineNode]:
    yield from map(node, items[:MOST_CHILDREN])
    if len(items) > MOST_CHILDREN:
        yield OutlineNode(f"Search {len(items) - MOST_CHILDREN:,} more…", icon="magnify")


def _owner(names: Inventory, ref: Ref, scope: str, owner: str) -> OutlineNode:
    variables = names.variables_of(scope, owner)
    children = partial(_first_of, variables, partial(_variable, names)) if variables else None
    entity = names.project.home.entities.get(ref.id)
    if entity and entity.name:
        return OutlineNode(entity.name, ref, children, tip=ref.id)
    return OutlineNode(ref.id, ref, children, tip=f"Tenant {ref.owner}" if ref.owner else "")


def _variable(names: Inventory, var: Var) -> OutlineNode:
    declared = names.declarations.get(var)
    return OutlineNode(var.name, variable_ref(var), icon=_VARIABLE_ICONS.get(declared.type, "") if declared else "")


def _machine(machine: Machine, alone: bool) -> OutlineNode:
    return OutlineNode(
        machine.id,
        Ref("machine", machine.id),
        lambda: _states(machine, Hierarchy(machine), TOP),
        starts_open=alone and len(machine.states) <= _OPEN_UP_TO,
    )


def _states(machine: Machine, tree: Hierarchy, parent: str) -> Iterator[OutlineNode]:
    def node(state: State) -> OutlineNode:
        children = partial(_states, machine, tree, state.id) if tree.children(state.id) and state.id else None
        title = state.name if not state.anonymous else "region" if children else state.kind
        return OutlineNode(title, Ref("state", state.id, machine.id), children, tip=state.label)

    return _first_of([state for state in tree.children(parent) if state.kind != "initial"], node)
