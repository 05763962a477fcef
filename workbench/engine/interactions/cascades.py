"""Rules that start one another, and rules that add nothing to another. The text of the rules settles both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations, takewhile

from msgspec.structs import replace

from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.engine.abstraction.monitors import Fault, Monitor
from workbench.engine.abstraction.questions import Question
from workbench.engine.abstraction.refinement import Refinement
from workbench.engine.abstraction.system import System
from workbench.engine.interactions.findings import Ledger
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.lower.home.literals import is_template
from workbench.ir.observations import Requested, RunChanged
from workbench.language.printing import show_event, show_variable
from workbench.model.events import is_run_local
from workbench.model.expressions import FALSE, TRUE, Compare, Unknown, Var, conjuncts, variables_in, walk
from workbench.model.findings import FindingKind
from workbench.model.footprints import reads, rule_expressions, writes
from workbench.model.plain import Observation, PlainStep, branch
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import Await, Delay, Invoke, Raise, Step, Stop, Turn, While, Write, flatten
from workbench.model.traces import Scenario

_FIRST, _BOTH = Var("state", "turns", "first"), Var("state", "turns", "both")
_MOST_ALIKE = 40  # Of the rules that begin with one step, each is compared with the others in its batch.


def find_cascades(ledger: Ledger) -> None:
    system, seen = ledger.system, set[tuple[Ref, Ref]]()
    graph, automations = system.graph, system.sources.automations.each
    for action in (each for each in graph.actions.values() if each.rule and not system.rules[each.rule].passive):
        for link in action.links:
            target = graph.actions[link.target]
            starts = target.kind in ("start", "lazy") or (target.timer and not target.timer.is_wait)
            if not (starts and link.cause) or system.rules[target.rule].passive:
                continue
            pair = _party(system.rules[action.rule]), _party(system.rules[target.rule])
            is_enabled = target.kind != "lazy" or link.cause in variables_in(system.rules[target.rule].when)
            if (
                pair in seen
                or pair[0] == pair[1]
                or not is_enabled
                or automations.keys().isdisjoint((action.rule, target.rule))
            ):
                continue
            seen.add(pair)
            variable = link.cause if isinstance(link.cause, Var) else None
            kind: FindingKind = "state_env_cascade" if variable and variable.scope == "env" else "state_cascade"
            deed = (
                f"changes {show_variable(variable)}" if variable else f"raises the event {show_event(str(link.cause))}"
            )
            first, second = map(ledger.title, pair)
            ledger.add(kind, f"{first} {deed}, which starts {second}.", pair, variable, severity="info")


def find_redundant_rules(ledger: Ledger) -> None:
    """Reports rules that can be deleted, since another starts whenever they do and does all that they do."""
    system, seen = ledger.system, set[frozenset[str]]()
    doers: dict[tuple[object, Step], list[Rule]] = defaultdict(list)
    for rule in (each for each in system.project.rules if each.on and not (each.origin or each.passive or each.gaps)):
        for trigger in rule.on:
            for step in dict.fromkeys(rule.then):
                doers[replace(trigger, id=""), step].append(rule)
    for (_, step), rules in doers.items():
        batches = (rules[start : start + _MOST_ALIKE] for start in range(0, len(rules), _MOST_ALIKE - 1))
        for one, other in (pair for batch in batches for pair in permutations(batch[::-1], 2)):
            if one.then[0] == step and (key := frozenset((one.id, other.id))) not in seen and _adds_nothing(one, other):
                seen.add(key)
                pair = sorted((one.id, other.id), key=system.order.__getitem__)
                message = f"Whenever {one.title} runs, {other.title} does all that it does."
                ledger.add("redundant", message, [Ref("rule", each) for each in pair], next(iter(writes(one)), None))


def example_of_turns(system: System, first: str, second: str) -> Scenario | None:
    """A run in which the first rule runs, and then the second."""
    answer = Refinement(_TurnsQuestion(system, first, second)).run()
    return next((shown.example for _, shown in answer.shown.values()), None)


class _TurnsMonitor(Monitor):
    def __init__(self, rules: Sequence[list[Rule]]) -> None:
        super().__init__()
        self._first, self._second = ({each.id for each in listed} for listed in rules)
        self.keys = {("runs", each.id) for listed in rules for each in listed}
        self.keys |= {("requests", var) for listed in rules for each in listed if not each.on for var in writes(each)}
        self.lasting = {_FIRST: FALSE, _BOTH: FALSE}

    def follow(self, observation: Observation) -> Sequence[PlainStep]:
        is_start = isinstance(observation, RunChanged) and observation.stage == "started"
        rule = (
            observation.party.id if isinstance(observation, Requested) else getattr(observation, "rule", "") * is_start
        )
        if rule in self._first:
            return [Write(_FIRST, TRUE)]
        return [branch(Compare("==", _FIRST, TRUE), [Write(_BOTH, TRUE)])] if rule in self._second else []

    def faults(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> Iterator[tuple[Fault, Valuation]]:
        return iter([(Fault(()), case)] if evaluator.slot(_BOTH) in case.changed else [])


class _TurnsQuestion(Question):
    needs_proof = False
    starts_anywhere = False

    def __init__(self, system: System, *names: str) -> None:
        rules = [[each for each in system.project.rules if name in (each.id, each.origin)] for name in names]
        seeds = [action for listed in rules for each in listed for action in system.graph.by_rule[each.id]]
        super().__init__(system, seeds, ())
        self.pool = dict.fromkeys(seeds)
        self._monitor = _TurnsMonitor(rules)

    def monitor(self, cone: Cone | None) -> Monitor:
        return self._monitor


def _party(rule: Rule) -> Ref:
    return Ref("rule", rule.origin or rule.id)


def _adds_nothing(one: Rule, other: Rule) -> bool:
    ours, theirs = list(flatten(one.then)), list(flatten(other.then))
    if not any(isinstance(step, Write | Invoke | Raise) for step in ours) or one is other:
        return False
    nodes = [node for rule in (one, other) for each in rule_expressions(rule) for node in walk(each)]
    tells_triggers = any(isinstance(node, Var) and is_run_local(node) for node in nodes)
    triggers = [{each if tells_triggers else replace(each, id="") for each in rule.on} for rule in (one, other)]
    if any(isinstance(node, Unknown) for node in nodes) or not triggers[0] <= triggers[1]:
        return False
    if any(isinstance(step, Invoke) and _has_variables(step.details) for step in ours):
        return False
    # A guard sees the other rule's writes, and a rule that reads what it writes does something new the second time.
    read = {*variables_in(other.when), *reads(replace(one, on=(), when=TRUE))}
    if not set(conjuncts(other.when)) <= set(conjuncts(one.when)) or not read.isdisjoint(writes(one) + writes(other)):
        return False
    if any(isinstance(step, Await | Delay | While | Turn) for step in theirs):
        return (one.then, one.mode, one.when, triggers[0]) == (other.then, other.mode, other.when, triggers[1])
    certain = list(takewhile(lambda step: not any(isinstance(each, Stop) for each in flatten([step])), other.then))
    return one.then == other.then or all(step in certain for step in one.then)


def _has_variables(details: str) -> bool:
    """Whether a template in a call's data reads a variable of its run, so that the same text may give other data."""
    if not is_template(details):
        return False
    from workbench.ir.lower.home.readings import reads_variables  # Jinja is slow to import.

    return reads_variables(details)
