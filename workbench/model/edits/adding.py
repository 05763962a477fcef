"""Adds new elements. A name that is empty or taken gives way to a free one."""

from msgspec.structs import replace

from workbench.model.edits.arranging import move
from workbench.model.edits.changing import put_machine, put_note, put_property, put_rule, put_transition
from workbench.model.edits.connecting import check_ends, check_parent
from workbench.model.edits.initials import starting_at, with_initial_arrows
from workbench.model.edits.lookup import agents_in, fresh_name, ids_of, machine_of, things_in
from workbench.model.layout import Note, Point
from workbench.model.machines import TOP, Machine, State, StateKind, Transition
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule

DEFAULT_TENANT = "default"


def add_thing(project: Project, name: str = "", at: Point | None = None) -> tuple[Project, Ref]:
    name = fresh_name(name or "thing1", set(things_in(project)))
    return _placed(replace(project, things=(*project.things, name)), Ref("thing", name), at)


def add_agent(project: Project, name: str = "", tenant: str = "", at: Point | None = None) -> tuple[Project, Ref]:
    """Adds an agent. Without a tenant, it joins that of the last agent."""
    agents = agents_in(project)
    tenant = tenant or (agents[-1].tenant if agents else DEFAULT_TENANT)
    name = fresh_name(name or "agent1", {agent.name for agent in agents if agent.tenant == tenant})
    return _placed(replace(project, agents=(*project.agents, Agent(tenant, name))), Ref("agent", name, tenant), at)


def add_rule(project: Project, rule: Rule | None = None, at: Point | None = None) -> tuple[Project, Ref]:
    rule = rule or Rule("")
    rule = replace(rule, id=fresh_name(rule.id or "rule1", ids_of(project.rules)))
    return _placed(put_rule(project, rule), Ref("rule", rule.id), at)


def add_machine(project: Project, name: str = "") -> tuple[Project, Ref]:
    """Adds a machine. It comes with a first state, so that it is valid at once."""
    name = fresh_name(name or "machine1", ids_of(project.machines))
    first = State("idle")
    project = put_machine(project, starting_at(Machine(name, (first,)), first))
    return move(project, {Ref("state", first.id, name): (0.0, 0.0)}), Ref("machine", name)


def add_state(
    project: Project,
    machine: str,
    kind: StateKind = "normal",
    parent: str = TOP,
    name: str = "",
    at: Point | None = None,
) -> tuple[Project, Ref]:
    """Adds a state. The first state of a region gets the region's initial arrow."""
    owner = machine_of(project, machine)
    check_parent(owner, parent)
    stem = "state" if kind == "normal" else kind
    state = State(fresh_name(name or f"{stem}1", ids_of(owner.states)), kind, parent)
    owner = replace(owner, states=(*owner.states, state))
    if kind != "initial":
        owner = with_initial_arrows(owner, [parent])
    return _placed(put_machine(project, owner), Ref("state", state.id, machine), at)


def add_transition(project: Project, machine: str, source: str, target: str) -> tuple[Project, Ref]:
    owner = machine_of(project, machine)
    check_ends(owner, source, target)
    transition = Transition(fresh_name("t1", ids_of(owner.transitions)), source, (target,))
    return put_transition(project, machine, transition), Ref("transition", transition.id, machine)


def add_property(project: Project, claim: Property) -> tuple[Project, Ref]:
    claim = replace(claim, id=fresh_name(claim.id or "property1", ids_of(project.properties)))
    return put_property(project, claim), Ref("property", claim.id)


def add_note(project: Project, text: str = "", machine: str = "", at: Point | None = None) -> tuple[Project, Ref]:
    note = Note(fresh_name("note1", ids_of(project.layout.notes)), text, machine)
    return _placed(put_note(project, note), Ref("note", note.id), at)


def _placed(project: Project, ref: Ref, at: Point | None) -> tuple[Project, Ref]:
    return project if at is None else move(project, {ref: at}), ref
