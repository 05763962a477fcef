"""Finds where a run and what goes on beside it set one property to different values after equally long waits.

A started script or a parallel branch acts in the name of its automation, so no search takes that for a race. Home
Assistant gives the two no fixed order, and the automation gets a gap.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from workbench.ir.lower.home.entities import may_be_one
from workbench.ir.lower.home.threads import handed_over
from workbench.language.printing import show
from workbench.model.events import Event, Trigger, trigger_variables
from workbench.model.expressions import Expr, Var
from workbench.model.footprints import targets_in
from workbench.model.rules import Gap, Rule
from workbench.model.steps import (
    Await,
    Branch,
    Delay,
    Raise,
    Step,
    Stop,
    While,
    Write,
    blocks_of,
    flatten,
)

_MOST_TIMES = 64  # At which a step can come. The earliest are followed.
_MOST_ROUNDS = 12  # Of a loop that waits.


class _Time(NamedTuple):
    """How long it is since the two parted, or since a trigger ended a wait."""

    microseconds: int = 0  # Home Assistant keeps no less, and a fraction is slow as a key.
    unknown: tuple[str, ...] = ()  # Further lengths, as they are written.
    since: str = ""


_PARTING = _Time()
_Values: TypeAlias = dict[_Time, frozenset[Expr]]
_Writes: TypeAlias = dict[Var, _Values]  # Ways that part share what neither changes.


def with_strand_gaps(rules: list[Rule]) -> list[Rule]:
    threads = {rule.id: rule for rule in rules if rule.on == (Event(rule.id),) and rule.origin}
    gaps: dict[str, dict[Gap, None]] = defaultdict(dict)
    for rule in rules if threads else ():
        for var in _contested(rule.then, (), threads, rule.id):
            told = f"set {show(var)} to different values after equal waits, in no fixed order"
            gaps[rule.origin or rule.id][Gap(f"its run and a script or branch that goes on beside it {told}")] = None

    def with_gaps(rule: Rule) -> Rule:
        known = {gap.reason for gap in rule.gaps}
        return replace(rule, gaps=(*rule.gaps, *(gap for gap in gaps[rule.id] if gap.reason not in known)))

    return [with_gaps(rule) if rule.id in gaps else rule for rule in rules]


def _contested(steps: Sequence[Step], after: Sequence[Step], threads: dict[str, Rule], own: str) -> Iterator[Var]:
    """The properties on which a thread that these steps start disagrees with the rest of the run."""
    for index, step in enumerate(steps):
        if isinstance(step, Raise) and step.event in threads and step.event != own:
            rest, beside = (*steps[index + 1 :], *after), handed_over(step, threads[step.event])
            joins = {var for var in targets_in(beside) if var.scope == "state"}
            disputed = _disputed(*(_values_written(each, threads) for each in (beside, rest)))
            theirs = _Timeline(threads, set(), disputed).of(beside) if disputed else {}
            ours = _Timeline(threads, joins, disputed).of(rest) if theirs else {}
            for (var, these), (other, those) in product(ours.items(), theirs.items()):
                shared = (these.keys() & those.keys()) - {_PARTING} if may_be_one(var, other) else ()
                if any(len(these[time] | those[time]) > 1 for time in shared):
                    yield var
        elif blocks := blocks_of(step):
            rest = (*steps[index + (not isinstance(step, While)) :], *after)
            yield from (var for block in blocks for var in _contested(block, rest, threads, own))


def _values_written(steps: Sequence[Step], threads: dict[str, Rule]) -> dict[Var, set[Expr]]:
    """What the steps and the threads that they start may write, at any time."""
    values, pending, seen = defaultdict[Var, set[Expr]](set), flatten(steps), set[Step]()
    for step in pending:
        if isinstance(step, Write) and step.target.scope == "thing":
            values[step.target].add(step.value)
        elif isinstance(step, Raise) and step.event in threads and step not in seen:
            seen.add(step)
            pending += flatten(handed_over(step, threads[step.event]))
    return values


def _disputed(ours: dict[Var, set[Expr]], theirs: dict[Var, set[Expr]]) -> set[Var]:
    """The properties on which the two could disagree, if their times met."""
    pairs = (pair for pair in product(ours, theirs) if pair[0].name == pair[1].name and may_be_one(*pair))
    return {var for one, other in pairs if len(ours[one] | theirs[other]) > 1 for var in (one, other)}


class _Timeline:
    """Gathers the last writes of each instant. It ends where the run waits for one of `joins`, which the other sets."""

    def __init__(self, threads: dict[str, Rule], joins: set[Var], followed: set[Var]) -> None:
        self._threads, self._joins, self._followed = dict(threads), joins, followed
        self._beside: _Writes = {}  # Of the threads that these steps start.
        self._ends: set[_Time] = set()  # Of the same.

    def of(self, steps: Sequence[Step]) -> _Writes:
        return _united(self._follow(steps, {_PARTING}, {})[1], self._beside)

    def _follow(self, steps: Sequence[Step], times: set[_Time], writes: _Writes) -> tuple[set[_Time], _Writes]:
        """The times at which the steps can end, and the writes up to then."""
        for step in steps:
            match step:
                case _ if not times or step == Stop() or self._is_join(step):
                    return set(), writes
                case Write(target, value) if target in self._followed:
                    known, fresh = writes.get(target, {}), dict.fromkeys(times, frozenset([value]))
                    writes = writes | {target: known | fresh if len(times) == 1 else _of_both(known, fresh)}
                case Delay(seconds):
                    times = _later(times, seconds)
                case Await(on, timeout):
                    is_timed = timeout is not None or step.unknown
                    late = _later(times, step.unknown or timeout or Fraction(0)) if is_timed else set()
                    times = late.union(*map(self._endings, on))
                case Raise(event) if thread := self._threads.pop(event, None):
                    ends, beside = self._follow(handed_over(step, thread), times, {})
                    self._ends |= ends
                    self._beside, self._threads[event] = _united(self._beside, beside), thread
                case Branch(_, then, otherwise):
                    (one, these), (other, those) = (self._follow(arm, times, writes) for arm in (then, otherwise))
                    times, writes = one | other, _united(these, those)
                case While(_, then):
                    for _ in range(_MOST_ROUNDS):
                        ends, inner = self._follow(then, times, writes)
                        earlier, times, writes = times, times | ends, _united(writes, inner)
                        if times == earlier:
                            break
                case _:
                    for block in blocks_of(step):
                        times, writes = self._follow(block, times, writes)
        return times, writes

    def _is_join(self, step: Step) -> bool:
        wait = step.then[0] if isinstance(step, Branch) and step.then and not step.otherwise else step
        return isinstance(wait, Await) and not wait.timeout and not self._joins.isdisjoint(trigger_variables(wait.on))

    def _endings(self, trigger: Trigger) -> set[_Time]:
        """When a wait for the trigger can end. Triggers on one entity or event may be met together."""
        watched = trigger_variables([trigger])
        if watched and all(var.scope == "state" for var in watched):
            return self._ends
        owners = " ".join(sorted({var.owner for var in watched}))
        subject = trigger.name if isinstance(trigger, Event) else owners or repr(replace(trigger, id=""))
        return {_Time(_microseconds(getattr(trigger, "hold", None) or Fraction(0)), since=subject)}


def _later(times: set[_Time], length: Fraction | str) -> set[_Time]:
    earliest = sorted(times)[:_MOST_TIMES]
    if isinstance(length, str):
        return {time._replace(unknown=tuple(sorted((*time.unknown, length)))) for time in earliest}
    return {time._replace(microseconds=time.microseconds + _microseconds(length)) for time in earliest}


def _microseconds(seconds: Fraction) -> int:
    return round(seconds * 1_000_000)


def _united(one: _Writes, other: _Writes) -> _Writes:
    return one | {var: _of_both(one.get(var, {}), each) for var, each in other.items() if one.get(var) is not each}


def _of_both(one: _Values, other: _Values) -> _Values:
    return one | {time: one.get(time, values) | values for time, values in other.items()}
