"""The parts of a project in which rules might fire for ever, and the finding for one in which they do."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from workbench.checks.pairwise.cycle_filter import without_broken_rings
from workbench.checks.pairwise.cycles import (
    Feedback,
    feedback_groups,
    idle_writers,
    ranked_variables,
    rivals,
    written_from_outside,
)
from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.shapes import ShapedRule, VariablePositions
from workbench.ir.lower.unknown_tracking import unknowns_in
from workbench.ir.restless_machines import spinning_machines
from workbench.ir.slicing import Slicer, part_of, reads_states
from workbench.language.printing import quote, shortened
from workbench.model.event_sources import declare_event
from workbench.model.events import Event, Trigger, expressions_of
from workbench.model.expressions import FALSE, InState, Var, variables_in, walk
from workbench.model.findings import Finding
from workbench.model.footprints import (
    Influence,
    assigned_variables,
    followed_by,
    machine_expressions,
    machine_steps,
    reads,
    rule_expressions,
    things_followed,
    writing_only,
)
from workbench.model.machines import DONE, Machine, Transition, event_matches
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Await, Raise, Step, While, Write, flatten
from workbench.model.traces import Scenario
from workbench.workers.searches import LoopAnswer, Suspect

_ANY_RUN = Property("", "never", FALSE)  # Its slice has only what is asked for beside it.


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
    suspects = list(_with_machines(project)) if project.machines else []
    families: dict[Hashable, list[Suspect]] = {id(each): [each] for each in suspects}
    if not groups:
        return list(families.values())
    influence = Influence(project)
    elsewhere = {var for machine in project.machines for var in influence.of_machine(machine)}
    elsewhere.update(var for rule in project.rules if rule.is_automation for var in influence.of_rule(rule))
    declared = {each.var: each for each in project.variables}

    def suspect_of(group: Feedback) -> tuple[Suspect, Hashable]:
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
        return suspect, object() if part.machines else _pattern(suspect, entries, group.variables)

    for group in groups:
        suspect, pattern = suspect_of(group)
        families.setdefault(pattern, []).append(suspect)
    return list(families.values())


class LoopTrials:
    """Puts the loops that were found in a part back among all that can influence them."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._slicer = Slicer(project)
        self._influence = Influence(project)
        self._rules = {rule.id: rule for rule in project.rules}
        self._declared = {each.var: each for each in project.variables}
        self._assigned = set(assigned_variables(project))
        self._has_only_level_rules = not (
            project.machines
            or any(rule.is_automation for rule in project.rules)
            or any(each.type == "clock" for each in project.variables)
        )

    def of(self, suspect: Suspect, example: Scenario) -> list[list[Suspect]]:
        """The searches that have to bear the loop out, or none if its example is a run of the whole project.

        Each list is for one finding, and is searched up to its first loop.
        """
        if suspect.followers:
            return [[self._driven(self._rules[name], suspect)] for name in suspect.followers]
        if self._is_real(suspect, example):
            return []
        rules = [self._rules[rule.id] for rule in suspect.project.rules]
        influence = Influence(suspect.project)
        changing = {var for rule in suspect.project.rules for var in influence.of_rule(rule)}
        whole = self._whole(suspect.rules, suspect.machines, rules, changing)
        start = tuple(each for each in example.start if self._is_open(each[0]))
        return [[replace(whole, start=start), whole] if start else [whole]]

    def _is_real(self, suspect: Suspect, example: Scenario) -> bool:
        changed = (var for move in example.moves if move.kind == "input" for var, _ in move.values)
        return (
            self._has_only_level_rules
            and all(self._declared[each.var].initial == each.initial for each in suspect.project.variables)
            and all(self._is_open(var) or self._is_input(var) for var, _ in example.start)
            and all(map(self._is_input, changed))
        )

    def _is_open(self, var: Var) -> bool:
        """Whether it has no first value, and so may be anything by the time that the rules start."""
        declared = self._declared.get(var) or Variable(var)
        is_fixed = var.scope in ("state", "hidden") or declared.type in ("clock", "parameter")
        return declared.initial is None and not is_fixed

    def _is_input(self, var: Var) -> bool:
        declared = self._declared.get(var) or Variable(var)
        return declared.input or not (var in self._assigned or var.scope == "capability")

    def _driven(self, rule: Rule, suspect: Suspect) -> Suspect:
        """A level-triggered rule fires only to change something, so whatever can change that back is kept."""
        changing = set() if rule.on else set(self._influence.of_rule(rule))
        undoing = _writers_of(changing, self._project, self._influence)
        return self._whole((rule.id,), suspect.machines, [rule, *undoing], changing)

    def _whole(
        self, rules: tuple[str, ...], machines: tuple[str, ...], kept: list[Rule], changing: set[Var]
    ) -> Suspect:
        moving = (each for each in self._project.machines if each.id in machines)
        part = self._slicer.for_property(_ANY_RUN, [*kept, *moving])
        read = {var for machine in part.machines for each in machine_expressions(machine) for var in variables_in(each)}
        things = followed_by(part)
        read.update(var for var in self._assigned if var.owner in things)
        return Suspect(_bearing_on(changing | read, replace(part, properties=())), (), rules, machines, is_whole=True)


def loop_finding(loop: LoopAnswer, part: Project) -> Finding:
    """The finding is only possible if something in its example is not understood."""
    assert loop.example is not None
    rules = tuple(ref.id for ref in loop.cycle if ref.kind == "rule")
    machines = dict.fromkeys(ref.owner for ref in loop.cycle if ref.kind == "transition")
    names = [*map(quote, rules[:4]), *([f"{len(rules) - 4} more"] if len(rules) > 4 else [])]
    *others, last = names + [f"the machine {quote(machine)}" for machine in machines]
    who = f"{', '.join(others)} and {last} can fire in turn" if others else f"{last} can fire"
    transitions = tuple(ref for ref in loop.cycle if ref.kind == "transition")
    message = f"{who} for ever, with no further change from outside."
    fired = {ref for move in loop.example.moves for ref in move.fired}
    owners = {ref.owner for ref in fired}
    moving = tuple(replace(each, transitions=_among(each, fired)) for each in part.machines if each.id in owners)
    firing = tuple(each for each in part.rules if Ref("rule", each.origin or each.id) in fired)
    unknowns = tuple(map(shortened, unknowns_in(replace(part, rules=firing, machines=moving))))
    found = Finding("loop", "error", message, rules, example=loop.example, elements=transitions)
    return replace(found, certain=not unknowns, unknowns=unknowns)


def _among(machine: Machine, taken: Collection[Ref]) -> tuple[Transition, ...]:
    return tuple(each for each in machine.transitions if Ref("transition", each.id, machine.id) in taken)


def _pattern(suspect: Suspect, entries: list[ShapedRule], fed_back: list[Var]) -> tuple[object, ...]:
    position = VariablePositions().__getitem__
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


def _with_machines(project: Project) -> Iterator[Suspect]:
    """Suspects the machines that may keep moving with no time passing, alone and with the rules that answer them."""
    level = [rule for rule in project.rules if not rule.is_automation]
    raised = _raised_by(step for rule in level for step in rule.then)
    spinning = {machine.id for machine in spinning_machines(project)}
    slicer, influence = Slicer(project), Influence(project)
    parts: dict[Hashable, tuple[Project, list[Machine]]] = {}
    for machine in project.machines:
        listened = (event for each in machine.transitions for event in each.events)
        if machine.id in spinning or any(event_matches(machine, each, event) for each in listened for event in raised):
            overwriting = _writers_of(set(influence.of_machine(machine)), project, influence)
            part = slicer.for_property(_ANY_RUN, [machine, *overwriting])
            key = tuple(each.id for each in part.rules), tuple(each.id for each in part.machines)
            parts.setdefault(key, (part, []))[1].append(machine)
    for part, machines in parts.values():
        part = replace(part_of(project, part.rules), machines=part.machines, effects=part.effects)
        rules = tuple(rule for rule in part.rules if not rule.is_automation)
        automations = [rule for rule in part.rules if rule.is_automation]
        outside = tuple(var for rule in automations for var in influence.of_rule(rule))
        for event in sorted(_raised_by(step for rule in automations for step in rule.then)):
            part = declare_event(part, event, "both")
        suspect = Suspect(replace(part, rules=rules), outside, (), tuple(each.id for each in machines))
        is_followed = _following(part.machines, influence)
        if any(is_followed(rule) or _raised_by(rule.then) for rule in rules):
            yield replace(suspect, rules=tuple(rule.id for rule in rules))
        is_followed = _following([each for each in machines if each.id in spinning], influence)
        if followers := [rule.id for rule in project.rules if rule.enabled and not rule.passive and is_followed(rule)]:
            yield replace(suspect, followers=tuple(followers))


def _following(machines: Sequence[Machine], influence: Influence) -> Callable[[Rule], bool]:
    """The test of whether a step of one of the machines can set a rule off."""
    names = {machine.id for machine in machines}
    written = {var for machine in machines for var in influence.of_machine(machine)}
    raised = _raised_by(step for machine in machines for step in machine_steps(machine))
    things = {var.owner for var in written}

    def is_followed(rule: Rule) -> bool:
        triggers = _recurring_triggers(rule)
        nodes = [
            node for each in (expressions_of(triggers) if rule.on else rule_expressions(rule)) for node in walk(each)
        ]
        events = (each.name for each in triggers if isinstance(each, Event))
        return bool(machines) and (
            any(
                node.machine in names if isinstance(node, InState) else isinstance(node, Var) and node in written
                for node in nodes
            )
            or any(each in raised or each.startswith(DONE) for each in events)
            or any(not things.isdisjoint(things_followed(each)) for each in triggers)
            or not (rule.on or written.isdisjoint(influence.of_rule(rule)))
        )

    return is_followed


def _recurring_triggers(rule: Rule) -> tuple[Trigger, ...]:
    """Those that start it, and those that it waits for in a `while`."""
    repeated = flatten(each for each in flatten(rule.then) if isinstance(each, While))
    return *rule.on, *(trigger for each in repeated if isinstance(each, Await) for trigger in each.on)


def _writers_of(variables: set[Var], project: Project, influence: Influence) -> list[Rule]:
    level = (rule for rule in project.rules if not rule.is_automation) if variables else ()
    return [rule for rule in level if not variables.isdisjoint(influence.of_rule(rule))]


def _raised_by(steps: Iterable[Step]) -> set[str]:
    return {step.event for step in flatten(steps) if isinstance(step, Raise)}
