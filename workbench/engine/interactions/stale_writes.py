"""Delayed writes that land although something newer has happened."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.engine.abstraction.monitors import Fault, Monitor
from workbench.engine.abstraction.questions import Effort, Question
from workbench.engine.abstraction.refinement import Refinement
from workbench.engine.abstraction.system import System
from workbench.engine.interactions.findings import Ledger, written
from workbench.engine.interactions.shares import dealt
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.lower.fifo_queue import OVERFLOW
from workbench.ir.lower.further_runs import FURTHER_RUNS
from workbench.ir.observations import Requested, RunChanged, TimerExpired, TimerStarted, Woken, is_argument
from workbench.ir.rivals import may_differ
from workbench.ir.run_paths import Facts, follow
from workbench.language.plurals import listing
from workbench.language.printing import show_variable
from workbench.model.disturbances import domain_of_state, resting_state
from workbench.model.events import DAILY, DAY, START, Event, trigger_variables
from workbench.model.expressions import FALSE, TRUE, UNSET, Compare, Expr, Value, Var, all_of, constant
from workbench.model.home import is_guess
from workbench.model.outcomes import Shown
from workbench.model.plain import Observation, PlainStep, branch
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import Await, Delay, Raise, Step, Write

_LEAST_EFFORT, _EFFORT_PER_RULE, _MOST_EFFORT = 240_000, 1300, 420_000  # For all the questions together.
_MOST_VARIABLES = 2
_MOST_SHORTFALLS = 2  # Of the questions about the waits of one rule. They share most of their cone.
_BRIEF = 10  # Seconds.
_FLAG_LIFE = 61
_TIMER_STARTS = ("timer.started", "timer.restarted")
_SELDOM = (DAILY, "homeassistant.shutdown")

# A wait counts from the next instant on, since what its own event sets off is no news to it.
_SLEEP, _AWAKE, _DOZING, _ASLEEP = Var("state", "stale", "sleep"), *map(constant, ("awake", "dozing", "asleep"))
_NEWS, _ASKED, _ENDED, _WROTE, _LATE = (
    Var("state", "stale", each) for each in ("news", "asked", "ended", "wrote", "late")
)

# What a run may have written to a variable last, or None for nothing, and how long it has waited since.
_History: TypeAlias = Facts[Expr | None]


class StaleWriteCandidate(NamedTuple):
    """As a wait of the `sleeper` ends, `late` writes the variable. The news is a rival's write, or a trigger."""

    sleeper: str
    late: Ref
    variable: Var
    rival: Ref | None = None
    repeated: str = ""  # The rule whose trigger comes again.
    values: tuple[Expr, ...] = ()  # If any are given, only these late writes count.


class StaleMonitor(Monitor):
    def __init__(self, system: System, suspicion: StaleWriteCandidate) -> None:
        super().__init__()
        self._suspicion = suspicion
        self._waits = {each.name for each in waits_of(system, suspicion.sleeper)}
        self._has_one_trigger = suspicion.repeated and len(system.rules[suspicion.repeated].on) == 1
        self.keys = {
            ("requests", suspicion.variable),
            *(("runs", each) for each in (suspicion.sleeper, suspicion.repeated)),
        }
        self.keys |= {("expires", name) for name in self._waits}
        self.lasting = {_SLEEP: _AWAKE, _NEWS: FALSE, _ASKED: UNSET}
        self.transient = {_ENDED: FALSE, _WROTE: FALSE, _LATE: UNSET}
        self.at_rest = [branch(_is(_AWAKE), _FORGET, [Write(_SLEEP, _ASLEEP)])]

    def follow(self, observation: Observation) -> Sequence[PlainStep]:
        suspicion = self._suspicion
        news = branch(_is(_ASLEEP), [Write(_NEWS, TRUE)])
        match observation:
            case TimerStarted(name) if name in self._waits:
                return [branch(_is(_AWAKE), [Write(_SLEEP, _DOZING)])]
            case Woken(cause=cause) if cause == START:  # No wait outlasts a restart.
                return [Write(_SLEEP, _AWAKE), *_FORGET]
            case TimerExpired(name) if name in self._waits:
                return [Write(_ENDED, TRUE), Write(_SLEEP, _AWAKE)]
            case RunChanged(suspicion.sleeper, "released" | "cancelled"):
                return [Write(_SLEEP, _AWAKE), Write(_ENDED, FALSE), *_FORGET]
            case RunChanged(rule, stage) if rule == suspicion.repeated and stage in ("started", "dropped", "queued"):
                return [news] if stage != "started" or rule == suspicion.sleeper else []
            case RunChanged(rule, "declined") if rule == suspicion.repeated and self._has_one_trigger:
                return [news]
            case Requested(party, suspicion.variable, value):
                steps: list[PlainStep] = []
                if party == suspicion.rival:
                    steps.append(branch(_is(_ASLEEP), [Write(_NEWS, TRUE), Write(_ASKED, value)]))
                if party == suspicion.late and (value in suspicion.values or not suspicion.values):
                    steps.append(branch(Compare("==", _ENDED, TRUE), [Write(_WROTE, TRUE), Write(_LATE, value)]))
                return steps
        return ()

    def stage(self, evaluator: Evaluator, case: Valuation) -> int:
        return sum(evaluator.slot(each) in case.values for each in (_SLEEP, _NEWS, _ENDED))

    def conditions(self) -> list[Expr]:
        return [Compare("differs", _LATE, _ASKED)]

    def faults(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> Iterator[tuple[Fault, Valuation]]:
        if evaluator.slot(_WROTE) in case.changed:
            tests = [Compare("==", _NEWS, TRUE), *(self.conditions() if self._suspicion.rival else ())]
            fault = Fault((self._suspicion.late,), self._suspicion.variable)
            yield from ((fault, part) for part in evaluator.test(all_of(tests))(case.fork())[0][:1])

    def values(self, fault: Fault) -> tuple[Var, ...]:
        return (_LATE, _ASKED) if self._suspicion.rival else (_LATE,)


class StaleQuestion(Question):
    effort = Effort(0, 8000)
    needs_proof = False
    starts_anywhere = False

    def __init__(self, system: System, suspicion: StaleWriteCandidate) -> None:
        graph = system.graph
        waits = waits_of(system, suspicion.sleeper)
        requesting = graph.providers["requests", suspicion.variable]
        after = graph.downstream(waits, at_once=True)
        late = [each for each in requesting if each.party == suspicion.late and each in after]
        between = [each for each in graph.upstream(late) if each in after]
        rival = [each for each in requesting if each.party == suspicion.rival]
        seeds = [*graph.by_rule[suspicion.sleeper], *graph.by_rule.get(suspicion.repeated, ()), *between, *rival]
        super().__init__(system, seeds, ())
        self.pool = dict.fromkeys(seeds)
        self._monitor = StaleMonitor(system, suspicion)

    def monitor(self, cone: Cone | None) -> Monitor:
        return self._monitor


def find_stale_writes(ledger: Ledger, needs_proof: bool) -> None:
    """Reports delayed writes that override something newer.

    Every wait gets its first question before any gets its second, for as long as the effort lasts.
    """
    allowed = min(max(_LEAST_EFFORT, _EFFORT_PER_RULE * len(ledger.system.rules)), _MOST_EFFORT) // ledger.share.count
    by_sleeper = dealt(ledger.share, [*filter(None, _suspicions(ledger.system))], partial(_parties, ledger.system))
    spent, found, shortfalls = 0, set[tuple[Ref, object]](), Counter[Ref]()
    causes: dict[tuple[Ref, Ref], list[tuple[StaleWriteCandidate, Shown]]] = defaultdict(list)
    for suspicion in (each for turn in zip_longest(*by_sleeper) for each in turn if each):
        pair = suspicion.late, suspicion.rival
        if pair in found or (suspicion.repeated and _party(ledger.system, suspicion.repeated), None) in found:
            continue
        parties, owner = list(filter(None, pair)), _party(ledger.system, suspicion.sleeper)
        is_futile = spent > allowed or shortfalls[owner] >= _MOST_SHORTFALLS
        if ledger.is_late or (is_futile and not needs_proof):
            if needs_proof:
                ledger.leave_open("timeout", "The time limit was reached.", [each.id for each in parties])
            continue
        ledger.tell("Looking for stale writes")
        question = StaleQuestion(ledger.system, suspicion)
        if needs_proof:
            question.needs_proof, question.effort = True, Effort()
        answer = Refinement(question).run()
        spent += answer.effort
        shortfalls[owner] += answer.needs_more
        for _, shown in answer.shown.values():
            is_remote = any(map(is_guess, shown.unknowns)) or (suspicion.repeated and len(shown.unknowns) > 1)
            if needs_proof or not (is_remote or {OVERFLOW, FURTHER_RUNS}.intersection(shown.unknowns)):
                found.add(pair)
                causes[suspicion.late, owner].append((suspicion, shown))
        if needs_proof and not answer.shown and (answer.gave_up or answer.open):
            message = (
                f"It could not be decided whether a delayed write to {show_variable(suspicion.variable)} is stale."
            )
            ledger.leave_open("limit", message, [each.id for each in parties if each.kind == "rule"])
    for (late, own), shown_ones in causes.items():
        # What a late write sets off has the same cause.
        reported = {each.variable for each, _ in causes.get((own, own), ()) if late != own and not needs_proof}
        watched = trigger_variables(ledger.system.rules[late.id].on) if late.id in ledger.system.rules else ()
        if reported.isdisjoint(watched) and not reported.issuperset(each.variable for each, _ in shown_ones):
            _report(ledger, shown_ones)


def waits_of(system: System, rule: str) -> list[Action]:
    return [
        each for each in system.graph.by_rule[rule] if each.timer and each.timer.is_wait and not each.timer.is_shared
    ]


def _suspicions(system: System) -> Iterator[list[StaleWriteCandidate]]:
    graph = system.graph

    @cache
    def rivals_of(var: Var, values: frozenset[Requested]) -> list[Action]:
        """One for each rule and party."""
        differing = (each for each in graph.providers["requests", var] if may_differ(values, each.requests[var]))
        return list({(each.rule, each.party): each for each in differing}.values())

    for sleeper in graph.by_rule:
        if sleeper in system.rules and system.rules[sleeper].passive and not system.rules[sleeper].countdown:
            continue  # A device that takes its time is no wait that anyone chose.
        delayed: dict[tuple[Ref, Var], dict[Requested, None]] = defaultdict(dict)
        for action in graph.downstream(waits_of(system, sleeper), at_once=True):
            for var, requests in action.requests.items() if action.kind in ("start", "resume") else ():
                if is_argument(var):  # A call overrides nothing.
                    continue
                for request in (each for each in requests if isinstance(each, Requested) and each.manner != "adds"):
                    delayed[request.party, var][request] = None
        own, repeating = _party(system, sleeper), list(_repeating(system, sleeper)) if delayed else []
        listed: dict[object, list[StaleWriteCandidate]] = defaultdict(list)
        for (late, var), values in sorted(delayed.items(), key=lambda each: each[0][1].name != "state"):
            for rule in (each for each in repeating if late in (own, _party(system, each))):
                if ending := _cutting_short(system, sleeper, var, values):
                    listed[late, rule].append(StaleWriteCandidate(sleeper, late, var, None, rule, ending))
            rivals = (each for each in rivals_of(var, frozenset(values)) if not _restarts(system, each.rule, sleeper))
            if _is_signal(system, sleeper, var):  # One signal may cut another short.
                rivals = (each for each in rivals if not (each.rule and _is_signal(system, each.rule, var)))
            for rival in dict.fromkeys(each.party for each in rivals):
                if rival != own or (late == own and system.rules[sleeper].origin):
                    listed[late, rival].append(StaleWriteCandidate(sleeper, late, var, rival))
        turns = zip_longest(*(each[:_MOST_VARIABLES] for each in listed.values()))
        yield [each for turn in turns for each in turn if each]


def _restarts(system: System, rule: str, sleeper: str) -> bool:
    """Whether the sleeper is a timer, and the rule runs when that starts. Its write then comes with a new wait."""
    starts = (("entity_id", constant(sleeper)),)
    triggers = system.rules[rule].on if rule in system.rules else ()
    return any(isinstance(each, Event) and each.name in _TIMER_STARTS and each.data == starts for each in triggers)


def _cutting_short(system: System, sleeper: str, var: Var, late: Collection[Requested]) -> tuple[Expr, ...]:
    """The late values that end something which a second trigger would have prolonged.

    With any other value for an entity, the second run would only have asked for the same a little later.
    """
    values = tuple(dict.fromkeys(each.value for each in late))
    if not system.project.is_entity(var):
        return values
    rule = system.rules[sleeper]
    if writes := [(step, facts) for step, facts in _histories(system, rule, var) if _is_delayed(step, facts)]:
        # A flag that a rule takes down within a minute, or that does not start it, is a message that has been read.
        is_flag = domain_of_state(var) == "input_boolean"
        least = _BRIEF if not is_flag else _FLAG_LIFE if var in trigger_variables(rule.on) else math.inf
        ending = [
            step.value
            for step, earlier in writes
            if isinstance(step, Write)
            if any(each not in (None, step.value) and waited >= _BRIEF for each, waited in earlier.items())
            or (step.value == resting_state(var) and step.value not in earlier and earlier.get(None, 0) >= least)
        ]
        return tuple(each for each in values if each in ending or (ending and not isinstance(each, Value)))
    if _is_signal(system, sleeper, var):
        return ()
    party = _party(system, sleeper)
    own = (action for action in system.graph.providers["requests", var] if action.party == party)
    undoes = any(action.kind == "start" and may_differ(late, action.requests[var]) for action in own)
    return tuple(each for each in values if undoes or each == resting_state(var))


def _is_delayed(step: Step, earlier: _History) -> bool:
    return isinstance(step, Write) and any(earlier.values())


def _histories(system: System, rule: Rule, var: Var, depth: int = 2) -> list[tuple[Step, _History]]:
    """Each write of the variable and each event in the rule's steps, with the history of the variable up to there."""
    found: list[tuple[Step, _History]] = []

    def transfer(step: Step, facts: _History) -> _History:
        if isinstance(step, Raise) or (isinstance(step, Write) and step.target == var):
            found.append((step, facts))
            return {step.value: Fraction(0)} if isinstance(step, Write) else facts
        if not isinstance(step, Delay | Await):
            return facts
        seconds = step.seconds if isinstance(step, Delay) else DAY if step.timeout is None else step.timeout
        return {value: waited + seconds for value, waited in facts.items()}

    # A helper rule goes on with the run that has raised its event.
    starts = (each for each in system.graph.by_rule.get(rule.id, ()) if each.kind == "start" and rule.origin and depth)
    callers = {each.rule for start in starts for each in system.graph.predecessors(start)} - {"", rule.id}
    inherited: _History = {}
    for step, facts in (each for name in callers for each in _histories(system, system.rules[name], var, depth - 1)):
        inherited |= dict.fromkeys(facts, Fraction(0)) if isinstance(step, Raise) and step.event == rule.id else {}
    if not inherited:
        inherited[None] = Fraction(0)
    follow(rule.then, inherited, transfer)
    return found


def _is_signal(system: System, sleeper: str, var: Var) -> bool:
    """Whether the write changes a light or an attribute for just a few seconds, as in a flash or a fade."""
    lengths = [each.timer.seconds for each in waits_of(system, sleeper) if each.timer]
    is_brief = bool(lengths) and all(each is not None and each < _BRIEF for each in lengths)
    return is_brief and system.project.is_entity(var) and domain_of_state(var) in ("light", "")


def _repeating(system: System, sleeper: str) -> Iterator[str]:
    """The rules whose trigger can come again without ending the wait: its own, and those that wait for it."""
    graph, rule = system.graph, system.rules[sleeper]
    starters = {
        each.rule for action in graph.by_rule[sleeper] if action.kind == "start" for each in graph.predecessors(action)
    }
    resumed = (each for each in graph.downstream(waits_of(system, sleeper), at_once=True) if each.kind == "resume")
    # A run that only goes on after a turn has not waited for the sleeper.
    released = {each.rule for each in resumed if any(waker.rule != each.rule for waker in graph.predecessors(each))}
    callers = (
        [system.rules[each] for each in sorted(starters & released - {sleeper, ""})] if rule.mode == "restart" else []
    )
    for each in (rule, *(caller for caller in callers if caller.mode in ("single", "queued"))):
        is_seldom = all(isinstance(trigger, Event) and trigger.name in _SELDOM for trigger in each.on)
        if not (is_seldom or each.passive) and (each.mode != "restart" or each.when != TRUE):
            yield each.id


def _report(ledger: Ledger, shown_ones: list[tuple[StaleWriteCandidate, Shown]]) -> None:
    """Adds one finding for a late rule, which names all that it can override."""
    suspicion, shown = min(shown_ones, key=lambda each: bool(each[1].unknowns))
    others = [each for each, its in shown_ones if each != suspicion and (shown.unknowns or not its.unknowns)]
    system, (sleeper, late, variable, rival, repeated, _) = ledger.system, suspicion
    requests = (each for action in system.graph.providers["requests", variable] for each in action.requests[variable])
    constants = {each.value for each in requests if isinstance(each, Requested) and isinstance(each.value, Value)}
    stale, *newer = (written(value, value in constants) for value in shown.values)
    own = _party(system, sleeper)
    when = "After a wait" if own == late else f"After a wait in {ledger.title(own)}"
    if rival:
        news = f"{'it' if rival == late else ledger.title(rival)} has set it to {newer[0]} in the meantime"
        parties = [late, rival]
    else:
        again = _party(system, repeated)
        subject = "it" if again == late else ledger.title(again)
        news = f"{subject} has been triggered again in the meantime, which does not cancel the run"
        parties = [again, late]
    message = f"{when}, {ledger.title(late)} sets {show_variable(variable)} to {stale}, although {news}."
    if rivals := [each for each in others if each.rival and each.rival not in parties]:
        names = listing(ledger.title(each.rival or late) for each in rivals)
        message += f" It can also override {names}, on {listing(show_variable(each.variable) for each in rivals)}."
    parties += [each.rival or _party(system, each.repeated) for each in others]
    ledger.add("stale_override", message, list(dict.fromkeys(parties)), variable, shown)


def _parties(system: System, suspicions: list[StaleWriteCandidate]) -> set[Ref]:
    """Those that the findings about one wait would be listed under."""
    return {party for each in suspicions for party in (each.late, _party(system, each.sleeper))}


def _party(system: System, rule: str) -> Ref:
    return Ref("rule", system.rules[rule].origin or rule)


def _is(sleep: Value) -> Expr:
    return Compare("==", _SLEEP, sleep)


_FORGET = [Write(_NEWS, FALSE), Write(_ASKED, UNSET)]
