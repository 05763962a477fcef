"""The parts of a project in which rules might fire for ever, and the finding for one in which they do."""

from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from workbench.checks.pairwise.cycle_filter import without_broken_rings
from workbench.checks.pairwise.cycles import (
    Feedback,
    feedback_groups,
    idle_writers,
    ranked_variables,
    rivals,
    with_upstream,
    written_from_outside,
)
from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.shapes import ShapedRule, VariablePositions
from workbench.ir.lower.unknown_tracking import unknowns_in
from workbench.ir.slicing import Slicer, part_of, reads_states
from workbench.language.printing import quote, shortened
from workbench.model.event_sources import declare_event
from workbench.model.expressions import FALSE, Var, variables_in
from workbench.model.findings import Finding
from workbench.model.footprints import Influence, machine_steps, reads, writes, writing_only
from workbench.model.machines import Machine, Transition, event_matches
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.steps import Raise, Write, flatten
from workbench.workers.searches import LoopAnswer, Suspect


def loop_suspects(project: Project, index: RuleIndex, findings: Sequence[Finding]) -> list[list[Suspect]]:
    """The parts that might loop, in families that differ only in their names."""
    cascades = [each for each in findings if each.kind.endswith("cascade")]
    cascading = {each.variable: None for each in cascades if each.variable}
    # The checks of pairs see only stand-ins for the writes of these, so they may miss a cascade.
    cascading.update((each.var, None) for each in project.variables if each.var.scope == "ledger")
    arbitrates = project.settings.priority_arbitrates
    if arbitrates:  # Some of a rule's writes may enable a rule that all of them together do not.
        cascading.update(dict.fromkeys(ranked_variables(index)))
    groups = feedback_groups(index, cascading)
    if not (arbitrates or any(each.folded for each in cascades) or any(v.scope == "ledger" for v in cascading)):
        groups = without_broken_rings(groups, cascades, index)
    suspects = _with_machines(project) if project.machines and index.entries else []
    families: dict[Hashable, list[Suspect]] = {id(each): [each] for each in suspects}
    if not groups:
        return list(families.values())
    influence = Influence(project)
    elsewhere = {var for machine in project.machines for var in influence.of_machine(machine)}
    elsewhere.update(var for rule in project.rules if rule.is_automation for var in influence.of_rule(rule))
    declared = {each.var: each for each in project.variables}

    def suspect_of(group: Feedback, numbering: VariablePositions) -> tuple[Suspect, Hashable]:
        entries = group.writers
        if arbitrates:
            entries = entries + rivals(entries, {var for entry in entries for var in reads(entry.rule)}, index)
        # A variable that no rule of the part writes would pass for an input.
        idle = idle_writers({var for entry in entries for var in entry.variables}, index)
        entries = list(dict.fromkeys([*entries, *idle.values()]))
        part = _bearing_on({*group.variables, *idle}, part_of(project, [entry.rule for entry in entries]))
        used = {var for entry in entries for var in entry.variables}
        outside = tuple(written_from_outside(sorted(used), group.writers, index, elsewhere))
        # The index knows how far the writes of others can take a variable out of its declaration.
        widened = {var: index.shapes.vocabulary.declarations.get(var) for var in outside}
        used.update(index.shapes.vocabulary.constants)
        variables = tuple(widened.get(var) or declared[var] for var in sorted(used) if var in declared)
        part = replace(part, variables=variables, machines=project.machines if reads_states(part) else ())
        suspect = Suspect(part, outside, tuple(entry.rule.id for entry in group.writers))
        return suspect, object() if part.machines else _pattern(suspect, entries, group.variables, numbering)

    for group in groups:
        suspect, pattern = suspect_of(group, numbering := VariablePositions())
        if suspect.outside and (upstream := with_upstream(group, index)):
            wider, its_pattern = suspect_of(upstream, numbering)
            suspect, pattern = replace(suspect, wider=replace(wider, rules=suspect.rules)), (pattern, its_pattern)
        families.setdefault(pattern, []).append(suspect)
    return list(families.values())


def loop_finding(loop: LoopAnswer, part: Project) -> Finding:
    """The finding is only possible if something that takes part in the loop is not understood."""
    rules = tuple(ref.id for ref in loop.cycle if ref.kind == "rule")
    machines = dict.fromkeys(ref.owner for ref in loop.cycle if ref.kind == "transition")
    names = [*map(quote, rules[:4]), *([f"{len(rules) - 4} more"] if len(rules) > 4 else [])]
    *others, last = names + [f"the machine {quote(machine)}" for machine in machines]
    who = f"{', '.join(others)} and {last} can fire in turn" if others else f"{last} can fire"
    transitions = tuple(ref for ref in loop.cycle if ref.kind == "transition")
    message = f"{who} for ever, with no further change from outside."
    moving = [replace(each, transitions=_among(each, transitions)) for each in part.machines if each.id in machines]
    cast = replace(part, rules=tuple(each for each in part.rules if each.id in rules), machines=tuple(moving))
    unknowns = tuple(map(shortened, unknowns_in(cast)))
    found = Finding("loop", "error", message, rules, example=loop.example, elements=transitions)
    return replace(found, certain=not unknowns, unknowns=unknowns)


def _among(machine: Machine, taken: Sequence[Ref]) -> tuple[Transition, ...]:
    return tuple(each for each in machine.transitions if Ref("transition", each.id, machine.id) in taken)


def _pattern(
    suspect: Suspect, entries: list[ShapedRule], fed_back: list[Var], numbering: VariablePositions
) -> tuple[object, ...]:
    position = numbering.__getitem__
    return (
        len(suspect.rules),
        *((entry.shape, *map(position, entry.variables)) for entry in entries),
        frozenset(map(position, fed_back)),
        frozenset(map(position, suspect.outside)),
        frozenset(replace(each, var=position(each.var)) for each in suspect.project.variables),
    )


def _bearing_on(variables: set[Var], part: Project) -> Project:
    """The part with only the writes and effects that can reach the variables, or the conditions of the rules."""
    while True:
        rules = tuple(writing_only(rule, variables) for rule in part.rules)
        effects = tuple(each for each in part.effects if each.target in variables)
        needed = {each.cause.target for each in effects if isinstance(each.cause, Write)}.union(*map(reads, rules))
        if needed <= variables:
            return replace(part, rules=rules, effects=effects)
        variables = variables | needed


def _with_machines(project: Project) -> list[Suspect]:
    """Suspects the rules that answer a machine which, by itself and with no time passing, answers them."""
    steps = [step for rule in project.rules for step in rule.then]
    steps += [step for machine in project.machines for step in machine_steps(machine)]
    raised = {step.event for step in flatten(steps) if isinstance(step, Raise)}
    restless = [machine for machine in project.machines if _moves_by_itself(machine, project, raised)]
    if not restless:
        return []
    influence = Influence(project)
    part = _with_rivals(restless, project, influence)
    rules = tuple(rule for rule in part.rules if not rule.is_automation)
    written = {var for machine in part.machines for var in influence.of_machine(machine)}
    answers = any(not written.isdisjoint(reads(rule) + writes(rule)) for rule in rules)
    if not (
        answers or reads_states(part) or any(isinstance(step, Raise) for rule in rules for step in flatten(rule.then))
    ):
        return []
    automations = [rule for rule in part.rules if rule.is_automation]
    outside = (var for rule in automations for var in influence.of_rule(rule))
    for step in (step for rule in automations for step in flatten(rule.then) if isinstance(step, Raise)):
        part = declare_event(part, step.event, "both")
    return [Suspect(replace(part, rules=rules), tuple(outside), tuple(rule.id for rule in rules), machines_move=True)]


def _with_rivals(machines: list[Machine], project: Project, influence: Influence) -> Project:
    """The slice for the machines, and for the level-triggered rules that can overwrite what they write."""
    written = {var for machine in machines for var in influence.of_machine(machine)}
    level = (rule for rule in project.rules if not rule.is_automation)
    others = [rule for rule in level if written and not written.isdisjoint(influence.of_rule(rule))]
    part = Slicer(project).for_property(Property("", "never", FALSE), [*machines, *others])
    return replace(part_of(project, part.rules), machines=part.machines, effects=part.effects)


def _moves_by_itself(machine: Machine, project: Project, raised: set[str]) -> bool:
    clocks = {each.var for each in project.variables if each.type == "clock"}
    resting = {state.id for state in machine.states if state.kind in ("normal", "parallel")}
    return any(
        any(event_matches(machine, listened, event) for listened in each.events for event in raised)
        or not (each.events or each.label or each.after is not None or clocks.intersection(variables_in(each.guard)))
        for each in machine.transitions
        if each.source in resting
    )
