"""Finds the parts of a change that weaken what judges it. Each needs a consent of its own."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from workbench.gate.footprints import rule_footprints
from workbench.ir.lower.home import home_expanded
from workbench.language.printing import quote, show, show_property, show_variable
from workbench.model.events import Event
from workbench.model.expressions import Var, conjuncts, variables_in
from workbench.model.findings import KINDS, SEVERITY_RANKS
from workbench.model.footprints import Influence, machine_expressions, named_variables, triggers_of
from workbench.model.machines import EVERY_EVENT
from workbench.model.project import Project, Settings
from workbench.model.report import Report
from workbench.model.rules import Variable


class Weakening(Struct, frozen=True):
    name: str  # By which consent is given: that of a property, variable, rule, kind of finding or setting.
    message: str


def weakenings(before: Project, after: Project, was: Report, now: Report) -> tuple[Weakening, ...]:
    found = (
        *_of_properties(before, after, was, now),
        *_of_declarations(before, after),
        *_of_inputs(before, after),
        *_of_events(before, after),
        *_of_agents(before, after),
        *_of_settings(before.settings, after.settings),
        *_of_acceptances(before, after),
    )
    return tuple(dict.fromkeys(found))


def _of_properties(before: Project, after: Project, was: Report, now: Report) -> Iterator[Weakening]:
    """Properties that are removed, reworded or made vacuous.

    Any other wording counts, since whether it is weaker is as hard to decide as the property itself.
    """
    kept = {claim.id: claim for claim in after.properties}
    emptied = {name: message for name, message in _vacuous(now).items() if name not in _vacuous(was)}
    for claim in before.properties:
        if claim.id not in kept:
            yield Weakening(claim.id, f"It removes the property {quote(claim.id)}.")
        elif kept[claim.id] != claim:
            texts = f"{show_property(claim)} becomes {show_property(kept[claim.id])}"
            yield Weakening(claim.id, f"It replaces the property {quote(claim.id)}: {texts}.")
        elif claim.id in emptied:
            yield Weakening(claim.id, f"It leaves a property with nothing to say. {emptied[claim.id]}")


def _vacuous(report: Report) -> dict[str, str]:
    return {each.elements[0].id: each.message for each in report.findings if each.kind == "vacuous"}


def _of_declarations(before: Project, after: Project) -> Iterator[Weakening]:
    """Declarations that are narrowed or dropped.

    A type, a range or a first value rules out cases, and with them the faults that need those cases.
    """
    if before.variables != after.variables:
        old, new = ({each.var: each for each in project.variables} for project in (before, after))
        for var in sorted((old.keys() | new.keys()) & named_variables(before) & named_variables(after)):
            first, second = old.get(var, Variable(var)), new.get(var, Variable(var))
            if replace(first, unit=second.unit, input=first.input or second.input) != second:
                name = show_variable(var)
                yield Weakening(name, f"It changes what {name} is declared to be, to start at, or to depend on.")
    for effect in before.effects:
        if effect not in after.effects:
            name = show_variable(effect.target)
            yield Weakening(name, f"It removes a physical effect on {name}.")
    for assumed in conjuncts(after.initially):
        if assumed not in conjuncts(before.initially) and before.properties:
            yield Weakening("initially", f"It assumes that {show(assumed)}.")


def _of_inputs(before: Project, after: Project) -> Iterator[Weakening]:
    """Inputs that the change starts to write.

    A variable that a rule writes is no input, so a search no longer tries the values that a sensor would give.
    """
    if not before.properties:
        return
    (read, written), (_, written_after) = _accesses(before), _accesses(after)
    read &= written_after - written - {each.var for each in after.variables if each.input}
    for name in sorted(map(show_variable, read)):
        yield Weakening(name, f"It writes {name}, which is then no input any more unless it is declared one.")


def _accesses(project: Project) -> tuple[set[Var], set[Var]]:
    """The variables that rules and machines read, and those that they write. An entity always stays an input."""
    footprints, influence = rule_footprints(project).values(), Influence(project)
    read = set().union(*(each.read for each in footprints))
    written = set().union(*(each.changed for each in footprints), *map(influence.of_machine, project.machines))
    read.update(
        var for machine in project.machines for each in machine_expressions(machine) for var in variables_in(each)
    )
    core = home_expanded(project)
    variables = {key for key in read | written if isinstance(key, Var) and not core.is_entity(key)}
    return variables & read, variables & written


def _of_events(before: Project, after: Project) -> Iterator[Weakening]:
    """Changed declarations of events.

    One can say that an event no longer comes from outside, or only with certain data.
    """
    heard = {trigger.name for rule in before.rules for trigger in triggers_of(rule) if isinstance(trigger, Event)}
    heard.update(event for machine in before.machines for each in machine.transitions for event in each.events)
    for name in sorted({each.name for each in set(before.events) ^ set(after.events)}):
        if any(EVERY_EVENT in (each, name) or each.partition(".")[0] == name.partition(".")[0] for each in heard):
            yield Weakening(name, f"It changes where the event {quote(name)} comes from, or what it carries.")


def _of_agents(before: Project, after: Project) -> Iterator[Weakening]:
    """Changed declarations of tools, approvals and tenants.

    Once tools are declared, the list says what agents may call, so a new one counts too.
    """
    tools = set(before.tools) ^ set(after.tools) if before.tools else set()
    tenants = set(before.tenants) ^ set(after.tenants) if before.rules or before.machines else set()
    approvals = set(before.approvals) - set(after.approvals)
    for noun, changed in (("tool", tools), ("approval", approvals), ("tenant", tenants)):
        for name in sorted({each.name for each in changed}):
            yield Weakening(name, f"It adds, changes or removes the declaration of the {noun} {quote(name)}.")


def _of_settings(before: Settings, after: Settings) -> Iterator[Weakening]:
    old, new = dict(before.severities), dict(after.severities)
    for kind, info in KINDS.items():
        first, second = old.get(kind, info.severity), new.get(kind, info.severity)
        if SEVERITY_RANKS[second] > SEVERITY_RANKS[first]:
            yield Weakening(kind, f"It lowers {kind} from {first} to {second}.")
    listed = before.jurisdictions
    if listed is not None and (after.jurisdictions is None or not set(after.jurisdictions) <= set(listed)):
        yield Weakening("jurisdictions", "It allows more jurisdictions.")
    if after.priority_arbitrates and not before.priority_arbitrates:
        yield Weakening("priority_arbitrates", "It lets priority settle conflicts.")
    if before.search_machines and not after.search_machines:
        yield Weakening("search_machines", "It ends the search for time locks.")
    if before.checks_file and before.checks_file != after.checks_file:
        yield Weakening("checks_file", "It replaces or drops the project's own checks.")


def _of_acceptances(before: Project, after: Project) -> Iterator[Weakening]:
    if not set(after.accepted) <= set(before.accepted):
        yield Weakening("accepted", "It accepts findings.")
    closed = {(rule.id, gap) for rule in before.rules for gap in rule.gaps if gap.accepted}
    for rule in after.rules:
        if any(gap.accepted and (rule.id, gap) not in closed for gap in rule.gaps):
            yield Weakening(rule.id, f"It accepts a gap in rule {quote(rule.id)}.")
