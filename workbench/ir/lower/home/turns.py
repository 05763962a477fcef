"""Lets other automations run between two steps of a run, where that can make a difference.

Home Assistant starts an automation inside the write that triggers it, and lets others in during a call. Here a run is
one step up to its next wait. That loses nothing as long as another run could be moved to its start or its end, past
steps that it has nothing to do with. So a run gives others a turn before a step that one of them cannot be moved past.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.home.entities import HELPER_DOMAINS
from workbench.ir.lower.home.literals import domain_of
from workbench.ir.lower.home.stretches import Stretch, Stretches, is_pause, read_by, tested_in
from workbench.language.printing import in_sentence
from workbench.model.expressions import FALSE, TRUE, Compare, Unknown, Var
from workbench.model.footprints import Influence
from workbench.model.home import is_reach
from workbench.model.rules import Gap, Rule
from workbench.model.steps import Branch, Step, Stop, While, Write, flatten

_MOST_TURNS = 16  # Of one rule. More would use up the effort of the searches.
_TOO_MANY = Gap(f"other automations could come between its steps in more than {_MOST_TURNS} places")
_IS_DUE = Var("local", "", "others are due")
# Other rules get their turn after each round of a loop, and no time passes.
_TURN = (Write(_IS_DUE, TRUE), While(Compare("==", _IS_DUE, TRUE), (Write(_IS_DUE, FALSE),)))


class _Progress(NamedTuple):
    """What may have happened since a run began or last waited."""

    rivals: frozenset[Stretch] = frozenset()  # They can be due from the same event.
    woken: frozenset[Stretch] = frozenset()
    read: frozenset[Var] = frozenset()
    written: frozenset[Write] = frozenset()
    has_acted: bool = False  # Since its last turn. Nothing comes between a test and the call that follows it.

    def joined(self, other: "_Progress") -> "_Progress":
        return _Progress(*(ours | theirs for ours, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


def with_turns(rules: list[Rule], influence: Influence, *, follows_failures: bool) -> tuple[list[Rule], list[str]]:
    """The rules with their turns, and the names of those between whose calls to devices nothing is taken to run.

    A run that is cut short, or a trigger that is dropped, makes no race. They count only with `follows_failures`.
    """
    automations = [rule for rule in rules if rule.enabled and rule.on]
    stretches, titles = Stretches(automations, influence), {rule.id: rule.title for rule in rules}
    turned: dict[str, tuple[Step, ...]] = {}
    undivided, crowded = [], set[str]()
    for rule in (each for each in automations if not each.passive):
        turns, author = _Turns(rule, stretches, follows_failures), rule.origin or rule.id
        steps = turns.steps()
        if flatten(steps).count(_TURN[1]) <= _MOST_TURNS:
            turned[rule.id] = steps
            undivided += [author] if turns.keeps_others_out else []
        elif author in titles:
            crowded.add(author)
        else:  # A command by hand has no automation with which a gap could be accepted.
            undivided.append(author)

    def changed(rule: Rule) -> Rule:
        is_new = rule.id in crowded and all(gap.reason != _TOO_MANY.reason for gap in rule.gaps)
        return replace(rule, then=turned.get(rule.id, rule.then), gaps=rule.gaps + (_TOO_MANY,) * is_new)

    return list(map(changed, rules)), [in_sentence(titles.get(name, name)) for name in undivided]


class _Turns:
    def __init__(self, rule: Rule, stretches: Stretches, follows_failures: bool) -> None:
        self.keeps_others_out = False  # Between some calls to devices it gives no turn, although another could tell.
        self._rule, self._stretches, self._follows_failures = rule, stretches, follows_failures
        self._fresh = cache(self._beginning)
        self._woken_by = cache(lambda deed: self._others(stretches.woken_by(deed)))

    def steps(self) -> tuple[Step, ...]:
        return self._block(self._rule.then, self._fresh(False)._replace(read=tested_in(self._rule.when)))[0]

    def _beginning(self, after_wait: bool) -> _Progress:
        beside = self._stretches.beside(self._rule, after_wait=after_wait)
        return _Progress(self._others(each for each in beside if not each.rule.passive))

    def _others(self, stretches: Iterable[Stretch]) -> frozenset[Stretch]:
        """Those that can lead to anything, without the scripts and branches that go on in this automation's name."""
        own = self._rule.origin or self._rule.id
        return frozenset(
            each
            for each in stretches
            if self._ends(each) or ((each.deeds or each.waits) and own != (each.rule.origin or each.rule.id))
        )

    def _ends(self, other: Stretch) -> bool:
        """Whether it may cancel this run, or be dropped because of it, and a property could tell."""
        is_own = other.trigger and other.rule is self._rule and self._rule.mode in ("single", "restart")
        return self._follows_failures and bool(is_own or Stop(self._rule.id) in other.deeds)

    def _block(self, steps: Sequence[Step], progress: _Progress) -> tuple[tuple[Step, ...], _Progress]:
        turned: list[Step] = []
        turn: tuple[Step, ...]
        for call in _calls(steps):
            step = call[0]
            if is_pause(step) or step == Stop():
                turn, progress = (), self._fresh(True) if is_pause(step) else _Progress()
            elif isinstance(step, While):  # Others get their turn after each round anyway.
                progress = progress.joined(self._block(step.then, progress)[1]._replace(has_acted=False))
                turn, progress = self._passing(tested_in(step.condition), [], progress)
                then, after = self._block(step.then, progress)
                call, progress = [While(step.condition, then)], progress.joined(after._replace(has_acted=False))
            elif isinstance(step, Branch) and not (step.toggled or _is_guess(step)):
                turn, progress = self._passing(tested_in(step.condition), [], progress)
                (then, ours), (otherwise, theirs) = (self._block(arm, progress) for arm in (step.then, step.otherwise))
                call, progress = [replace(step, then=then, otherwise=otherwise)], ours.joined(theirs)
            else:
                deeds = [deed for each in flatten(call) for deed in self._stretches.deeds_of(each)]
                turn, progress = self._passing(set[Var]().union(*map(read_by, call)), deeds, progress)
            turned += (*turn, *call)
        return tuple(turned), progress

    def _passing(self, reads: Set[Var], deeds: list[Step], before: _Progress) -> tuple[tuple[Step, ...], _Progress]:
        """The turn, if one is needed before a step that reads and does this, and the progress after the step."""
        if not (reads or deeds):
            return (), before
        writes = {each for each in deeds if isinstance(each, Write)}
        is_due = before.has_acted and (
            _is_seen_halfway(before, reads, writes) or (bool(deeds) and any(map(self._ends, before.woken)))
        )
        if before.has_acted and not (is_due or self.keeps_others_out):
            self.keeps_others_out = _fits_between(before, reads, {each.target for each in writes})
        return _TURN if is_due else (), _Progress(
            before.rivals,
            before.woken.union(*map(self._woken_by, deeds)),
            before.read | reads,
            before.written | writes,
            bool(deeds) or (before.has_acted and not is_due),
        )


def _is_seen_halfway(before: _Progress, reads: Set[Var], writes: set[Write]) -> bool:
    """Whether it matters if another rule runs just before a step that reads and writes this."""
    targets = {each.target for each in writes}
    taken_back = {each.target for each in before.written - writes if each.target.scope == "thing"} & targets
    # What follows other entities catches up with their last values in any case.
    onlookers = (*before.rivals, *filter(_is_follower, before.woken)) if taken_back else ()
    return (
        any(_interferes(each, reads, targets) for each in before.woken if not each.rule.passive)
        or any(not taken_back.isdisjoint(each.reads) for each in onlookers)
        or _fits_between(before, _of_helpers(reads), _of_helpers(targets))
    )


def _fits_between(before: _Progress, reads: Set[Var], targets: set[Var]) -> bool:
    """Whether some rival can be moved neither past such a step nor back past the earlier ones."""
    rivals = [each for each in before.rivals if _interferes(each, reads, targets)] if reads or targets else []
    if not rivals:
        return False
    earlier = {each.target for each in before.written}
    return any(_interferes(each, before.read, earlier) for each in rivals)


def _interferes(other: Stretch, reads: Set[Var], targets: Set[Var]) -> bool:
    return not (targets.isdisjoint(other.reads) and reads.isdisjoint(other.writes))


def _is_follower(stretch: Stretch) -> bool:
    rule = stretch.rule
    return rule.passive and not rule.countdown and any(var.owner == rule.id for var in stretch.writes)


def _of_helpers(variables: Iterable[Var]) -> set[Var]:
    return {var for var in variables if var.scope == "thing" and domain_of(var.owner) in HELPER_DOMAINS}


def _calls(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """The steps one by one, but those for all that unknown targets may reach as one."""
    groups = ((is_guess, list(group)) for is_guess, group in groupby(steps, _is_guess))
    for is_guess, group in groups:
        yield from [group] if is_guess else ([each] for each in group)


def _is_guess(step: Step) -> bool:
    is_open = isinstance(step, Branch) and isinstance(step.condition, Unknown) and is_reach(step.condition.text)
    return is_open and not any(map(is_pause, flatten([step])))
