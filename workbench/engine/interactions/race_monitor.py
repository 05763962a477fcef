"""The monitor for races: it keeps each party's last write of an instant, and says when two disagree."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations, product

from msgspec.structs import replace

from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.engine.abstraction.monitors import Fault, Monitor
from workbench.engine.abstraction.system import System
from workbench.ir.dependencies import Action
from workbench.ir.observations import Pushed, Requested, RunChanged, Woken, is_argument
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
)
from workbench.model.plain import Observation, PlainStep, branch, is_numeric
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Write

_EARLIER = "earlier run"
_IS_WOKEN, _WAS_WOKEN_TWICE = (Var("state", "race", each) for each in ("is woken", "was woken twice"))
_UNWRITTEN = constant("")
NOTHING = Value("jurisdiction", "")  # No rule can write it.


class RaceMonitor(Monitor):
    """Keeps each party's last write of the instant.

    With `one_rule`, the parties are two runs of that rule, once it has been woken twice without starting.
    The `writers` write the `targets`. A race of the `others` on one of the `causes` ends a run, since a later clash
    would only follow from it. So would a clash of two runs that one of the `reported` writes comes between, and one
    of a rule that only repeats the write which set it off.
    """

    def __init__(
        self,
        system: System,
        targets: Collection[Var],
        writers: Collection[Action],
        causes: Collection[Var] = (),
        others: Iterable[Action] = (),
        one_rule: str = "",
        reported: Collection[tuple[Var, Ref]] = (),
    ) -> None:
        super().__init__()
        self.keys = {("requests", var) for var in (*targets, *causes, *(var for var, _ in reported))}
        self.keys |= {("runs", one_rule)} if one_rule else set()
        self._reported = reported
        self._system = system
        self._targets = targets
        self._one_rule = one_rule
        self._cells: dict[tuple[Var, Ref], tuple[Var, Var]] = {}  # The manner of the write, and its value.
        # No call replaces an earlier one. Of different values for an argument, one besides the last is enough to keep.
        self._spares: dict[tuple[Var, Ref], Var] = {}
        self._computed: dict[Var, list[Var]] = defaultdict(list)
        self._manners: dict[tuple[Var, Ref], set[str]] = defaultdict(set)
        self._toggled: dict[tuple[Var, Ref], set[Expr]] = defaultdict(set)  # The values between which it toggles.
        self._parties: dict[int, tuple[Var, Ref]] | None = None
        self._values: dict[int, int] = {}
        self._rivals = dict.fromkeys(filter(None, (each.party for each in writers)))
        self._rivals |= dict.fromkeys(map(earlier_run, self._rivals)) if one_rule else {}
        # Whether it has written any of several targets.
        self._has_written = {
            each: Var("state", f"race {each!r}", "has written") for each in self._rivals if len(targets) > 1
        }
        self.transient |= dict.fromkeys(self._has_written.values(), FALSE)
        self._entries = {each.name for each in writers if one_rule and each.kind == "start"}
        self.transient |= {_IS_WOKEN: FALSE, _WAS_WOKEN_TWICE: FALSE} if one_rule else {}
        for action, var in (*product(writers, targets), *product(others, causes)):
            for request in action.requests.get(var, ()):
                self._add(var, request.party, request)
                if one_rule:
                    self._add(var, earlier_run(request.party), request)

    def follow(self, observation: Observation) -> Sequence[PlainStep]:
        if isinstance(observation, Woken) and observation.task in self._entries:
            return [branch(Compare("==", _IS_WOKEN, TRUE), [Write(_WAS_WOKEN_TWICE, TRUE)], [Write(_IS_WOKEN, TRUE)])]
        if isinstance(observation, RunChanged) and (observation.rule, observation.stage) == (self._one_rule, "started"):
            have_met = Compare("==", _WAS_WOKEN_TWICE, TRUE)
            return [branch(have_met, list(self._handed_on()), [Write(_IS_WOKEN, FALSE)])]
        if isinstance(observation, Requested) and (observation.target, observation.party) in self._reported:
            forgotten = (_IS_WOKEN, *(cell for cells in self.cells_of_target() for cell in cells))
            return [Write(each, self.transient[each]) for each in forgotten]
        if (
            not isinstance(observation, Requested | Pushed)
            or (observation.target, observation.party) not in self._cells
        ):
            return ()
        manner, value = self._cells[observation.target, observation.party]
        if isinstance(observation, Pushed):
            return [Write(manner, constant(_manner_of(observation))), *self._noted(observation)]
        if observation.manner not in self._manners[observation.target, observation.party]:
            observation = replace(observation, manner="sets")  # A replay may lack the rule that decides its amount.
        noted: PlainStep = Write(manner, constant(observation.manner))
        if spare := self._spares.get((observation.target, observation.party)):
            kept = branch(Compare("differs", value, observation.value), [Write(spare, value)])
            noted = branch(Compare("==", manner, _UNWRITTEN), [Write(spare, observation.value), noted], [kept])
        if observation.manner != "sets":  # After a write of another manner, it commutes with nothing.
            is_alike = any_of(Compare("==", manner, each) for each in (_UNWRITTEN, constant(observation.manner)))
            noted = branch(is_alike, [noted], [Write(manner, constant("sets"))])
        return [noted, Write(value, observation.value), *self._noted(observation)]

    def conditions(self) -> Iterator[Expr]:
        for (var, _), (_, value) in self._cells.items():
            yield from (Compare("!=", value, each) for each in self._computed[var][:1])

    def faults(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> Iterator[tuple[Fault, Valuation]]:
        for fault, test in self._clashes(evaluator, case, of_target=True):
            yield from ((fault, part) for part in evaluator.test(test)(case.fork())[0][:1])

    def ends_the_run(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> bool:
        if not self._system.blocks_every_race:
            return False
        clashes = (*self._clashes(evaluator, case, of_target=True), *self._clashes(evaluator, case, of_target=False))
        return any(not evaluator.test(test)(case.fork())[1] for fault, test in clashes if self._is_error(fault))

    def violations(self) -> dict[Fault, Expr]:
        clashes = self._all_clashes(self._targets)
        return {fault: test for fault, test in clashes if self._rivals.keys() >= {*fault.parties}}

    def precondition(self) -> Expr:
        flags = [Compare("==", each, TRUE) for each in self._has_written.values()]
        return any_of(map(all_of, combinations(flags, 2))) if flags else TRUE

    def endings(self) -> Iterator[Expr]:
        variables = dict.fromkeys(var for var, _ in self._cells) if self._system.blocks_every_race else ()
        return (test for fault, test in self._all_clashes(variables) if self._is_error(fault))

    def writers_so_far(self, evaluator: Evaluator, case: Valuation) -> set[Ref]:
        cells = self._cells.items()
        return {
            party
            for (var, party), (manner, _) in cells
            if var in self._targets and evaluator.slot(manner) in case.values
        }

    def cells_of_target(self) -> list[tuple[Var, Var]]:
        """Each value that is kept of the targets, with the manner of its write."""
        keys = (key for key in self._cells if key[0] in self._targets)
        return [(self._cells[key][0], value) for key in keys for value in self._values_of(*key)]

    def values(self, fault: Fault) -> tuple[Var, ...]:
        """A value of each party, in as many pairs as may disagree."""
        assert fault.variable is not None
        if fault.manner == "pushes":
            return tuple(self._cells[fault.variable, party][0] for party in fault.parties)
        return tuple(each for pair in self._pairs(fault.variable, *fault.parties) for each in pair)

    def _values_of(self, var: Var, party: Ref) -> list[Var]:
        return [self._cells[var, party][1], *filter(None, [self._spares.get((var, party))])]

    def _pairs(self, var: Var, ours: Ref, theirs: Ref) -> Iterator[tuple[Var, Var]]:
        return product(self._values_of(var, ours), self._values_of(var, theirs))

    def _noted(self, request: Requested | Pushed) -> list[PlainStep]:
        flag = self._has_written.get(request.party) if request.target in self._targets else None
        return [Write(flag, TRUE)] if flag else []

    def _is_error(self, fault: Fault) -> bool:
        system = self._system
        return fault.manner == "clash" and has_automation(system, fault) and not is_arbitrated(system, fault)

    def _add(self, var: Var, party: Ref, request: Requested | Pushed) -> None:
        if (var, party) not in self._cells:
            manner, value = (Var("state", f"race {party!r}", f"{part} {var!r}") for part in ("manner", "value"))
            self._cells[var, party] = manner, value
            self.transient |= {manner: _UNWRITTEN, value: NOTHING}
            if is_numeric(var, self._system.network.declarations):
                self._system.network.declarations[value] = Variable(value, "number")
            if is_argument(var) and not self._one_rule:
                self._spares[var, party] = spare = Var(value.scope, value.owner, f"spare {var!r}")
                self.transient[spare] = NOTHING
        manners = self._manners[var, party]
        manners.add(_manner_of(request))
        manners.update(["sets"] if len(manners) > 1 and not manners.isdisjoint(("adds", "toggles")) else [])
        if isinstance(request, Requested) and request.manner == "toggles":
            self._toggled[var, party].add(request.value)
        if isinstance(request, Requested) and not isinstance(request.value, Value):
            self._computed[var].append(self._cells[var, party][1])

    def _handed_on(self) -> Iterator[PlainStep]:
        for (var, party), cells in self._cells.items():
            if party.owner != _EARLIER:
                moved = zip(self._cells[var, earlier_run(party)], cells, strict=True)
                steps = [step for old, new in moved for step in (Write(old, new), Write(new, self.transient[new]))]
                yield branch(Compare("!=", cells[0], _UNWRITTEN), steps)
        for party, flag in self._has_written.items():
            if party.owner != _EARLIER:
                handed = [Write(self._has_written[earlier_run(party)], TRUE), Write(flag, FALSE)]
                yield branch(Compare("==", flag, TRUE), handed)

    def _clashes(self, evaluator: Evaluator, case: Valuation, of_target: bool) -> Iterator[tuple[Fault, Expr]]:
        """The pairs of writes of which the last step has made one, each with the test that they disagree."""
        if self._parties is None:
            self._parties = {evaluator.slot(manner): key for key, (manner, _) in self._cells.items()}
            self._values = {evaluator.slot(value): evaluator.slot(manner) for manner, value in self._cells.values()}
        fresh = {self._values.get(slot, slot) for slot in case.changed} & self._parties.keys()
        made = [slot for slot in case.values if slot in self._parties] if fresh else []
        for one, other in combinations(sorted(made, key=fresh.__contains__), 2):
            (var, ours), (same, theirs) = self._parties[one], self._parties[other]
            if other not in fresh or var != same or (var in self._targets) != of_target:
                continue
            manners = {evaluator.encoder.read(str(case.values[slot])).data for slot in (one, other)}
            yield from self._clash(var, ours, theirs, manners)

    def _all_clashes(self, variables: Iterable[Var]) -> Iterator[tuple[Fault, Expr]]:
        """Each pair of parties, with the test that both have written and disagree."""
        for var in variables:
            for ours, theirs in combinations((party for each, party in self._cells if each == var), 2):
                tests: dict[Fault, list[Expr]] = defaultdict(list)
                cells = [self._cells[var, party][0] for party in (ours, theirs)]
                for manners in product(sorted(self._manners[var, ours]), sorted(self._manners[var, theirs])):
                    made = [Compare("==", cell, constant(each)) for cell, each in zip(cells, manners, strict=True)]
                    for fault, test in self._clash(var, ours, theirs, set(manners)):
                        tests[fault].append(all_of([*made, test]))
                yield from ((fault, any_of(listed)) for fault, listed in tests.items())

    def _clash(self, var: Var, ours: Ref, theirs: Ref, manners: set[str]) -> Iterator[tuple[Fault, Expr]]:
        """The fault, if writes in these manners can be one, with the test of their values."""
        if self._one_rule and ours.id != theirs.id:
            return
        if manners == {"raises", "lowers"}:
            yield race(self._system, (ours, theirs), var, "pushes"), constant(True)
        elif manners != {"adds"} and manners.isdisjoint(("raises", "lowers")):
            test = any_of(Compare("differs", *pair) for pair in self._pairs(var, ours, theirs))
            cancels = manners == {"toggles"} and len(self._toggled[var, ours] | self._toggled[var, theirs]) <= 2
            fault = race(self._system, (ours, theirs), var, "toggles" if cancels else "clash")
            roots = (*self._races_at_root(var, ours, theirs), *self._races_at_root(var, theirs, ours))
            yield fault, all_of([test, *map(negation, roots)])

    def _races_at_root(self, var: Var, follower: Ref, rival: Ref) -> Iterator[Expr]:
        """The tests that the rival also clashes with a party which can have set the follower off."""
        if not self._system.blocks_every_race or self._one_rule or var not in self._targets:
            return
        for leader in (party for each, party in self._cells if each == var and party not in (follower, rival)):
            if self._system.leads(leader, follower) and self._is_error(Fault((leader, rival), var, "clash")):
                (manner, value), (_, other) = self._cells[var, leader], self._cells[var, rival]
                yield all_of([Compare("==", manner, constant("sets")), Compare("differs", value, other)])


def race(system: System, parties: tuple[Ref, ...], var: Var, manner: str = "clash") -> Fault:
    return Fault(parties, var, manner, system.grades_races_apart or is_argument(var))


def has_automation(system: System, fault: Fault) -> bool:
    """Whether a party is an automation. Clashes among level-triggered rules and machines alone are no races."""
    rules, automations = system.rules, system.sources.automations.each
    return any(each.kind == "rule" and (each.id in automations or each.id not in rules) for each in fault.parties)


def is_arbitrated(system: System, fault: Fault) -> bool:
    """Whether priority settles the clash. It stops no call."""
    if not system.project.settings.priority_arbitrates or is_argument(fault.variable):
        return False
    rules = [system.rules.get(each.id) if each.kind == "rule" else None for each in fault.parties]
    return len({each.priority for each in rules if each}) > 1


def _manner_of(request: Requested | Pushed) -> str:
    return request.manner if isinstance(request, Requested) else "raises" if request.rises else "lowers"


def earlier_run(party: Ref) -> Ref:
    """The party that stands for the run of a rule before its latest one."""
    return Ref(party.kind, party.id, _EARLIER)
