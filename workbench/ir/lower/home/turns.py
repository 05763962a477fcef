"""Lets other automations run between two steps of a run, where that can make a difference.

Home Assistant starts an automation inside the write that triggers it, and lets others in during a call. Here a run is
one step up to its next wait. That loses nothing as long as another run could be moved to its start or its end, past
steps that it has nothing to do with. So a run gives others a turn before a step that one of them cannot be moved past.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.home.entities import HELPER_DOMAINS
from workbench.ir.lower.home.interim_writes import with_interim_writes
from workbench.ir.lower.home.literals import domain_of
from workbench.ir.lower.home.stretches import Bits, Stretch, Stretches, read_by, tested_in
from workbench.language.printing import in_sentence
from workbench.model.expressions import Unknown, Var
from workbench.model.footprints import Influence
from workbench.model.home import is_reach
from workbench.model.rules import Gap, Rule
from workbench.model.steps import Branch, Step, Stop, Turn, While, Write, flatten, is_pause

_MOST_TURNS = 16  # Of one rule. More would use up the effort of the searches.
_TOO_MANY = Gap(f"other automations could come between its steps in more than {_MOST_TURNS} places")


class _Progress(NamedTuple):
    """What may have happened since a run began or last waited."""

    rivals: Bits = 0  # They can be due from the same event.
    woken: Bits = 0
    bound: Bits = 0  # Those that cannot be moved back past its steps so far.
    written: frozenset[Write] = frozenset()
    has_acted: bool = False  # Since its last turn. Nothing comes between a test and the call that follows it.

    def joined(self, other: "_Progress") -> "_Progress":
        return _Progress(*(ours | theirs for ours, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


class _Kinds(NamedTuple):
    """The stretches by what tells whether they matter to a run."""

    passive: Bits
    followers: Bits
    active: Bits  # They can lead to something.
    by_author: dict[str, Bits]
    starting: dict[str, Bits]  # By the rule of which each starts a run.
    stopping: dict[str, Bits]

    @classmethod
    def of(cls, stretches: Stretches) -> "_Kinds":
        return cls(
            stretches.where(lambda each: each.rule.passive),
            stretches.where(_is_follower),
            stretches.where(lambda each: each.deeds or each.waits),
            stretches.indexed(lambda each: [each.rule.origin or each.rule.id]),
            stretches.indexed(lambda each: [each.rule.id] if each.trigger else []),
            stretches.indexed(lambda each: [deed.rule for deed in each.deeds if isinstance(deed, Stop)]),
        )


def with_turns(rules: list[Rule], influence: Influence, *, follows_failures: bool) -> tuple[list[Rule], list[str]]:
    """The rules with their turns, and the names of those between whose calls to devices nothing is taken to run.

    A run that is cut short, or a trigger that is dropped, makes no race. They count only with `follows_failures`.
    """
    automations = [rule for rule in rules if rule.enabled and rule.on]
    stretches, titles = Stretches(automations, influence), {rule.id: rule.title for rule in rules}
    kinds = _Kinds.of(stretches)
    turned: dict[str, tuple[Step, ...]] = {}
    undivided, crowded = [], set[str]()
    for rule in (each for each in automations if not each.passive):
        turns, author = _Turns(rule, stretches, kinds, follows_failures), rule.origin or rule.id
        steps = turns.steps()
        if flatten(steps).count(Turn()) <= _MOST_TURNS:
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
    def __init__(self, rule: Rule, stretches: Stretches, kinds: _Kinds, follows_failures: bool) -> None:
        self.keeps_others_out = False  # Between some calls to devices it gives no turn, although another could tell.
        self._rule, self._stretches, self._kinds = rule, stretches, kinds
        self._fresh = cache(self._beginning)
        # Those that may cancel this run, or be dropped because of it, if a property could tell.
        again = kinds.starting[rule.id] if rule.mode in ("single", "restart") else 0
        self._ending = again | kinds.stopping[rule.id] if follows_failures else 0
        # Scripts and branches that go on in this automation's name are no others.
        self._others = self._ending | kinds.active & ~kinds.by_author[rule.origin or rule.id]

    def steps(self) -> tuple[Step, ...]:
        bound = self._stretches.interfering(tested_in(self._rule.when), ())
        steps = self._block(self._rule.then, self._fresh(False)._replace(bound=bound))[0]
        return with_interim_writes(steps) if Turn() in flatten(steps) and not self._can_be_cancelled() else steps

    def _can_be_cancelled(self) -> bool:
        """Whether a run can be cancelled in an instant in which it has taken steps."""
        rule, stretches, kinds = self._rule, self._stretches, self._kinds
        ending = kinds.stopping[rule.id] | (kinds.starting[rule.id] if rule.mode == "restart" else 0)
        return bool(ending) and bool(ending & stretches.in_instants_of(rule))

    def _beginning(self, after_wait: bool) -> _Progress:
        beside = self._stretches.beside(self._rule, after_wait=after_wait)
        return _Progress(beside & self._others & ~self._kinds.passive)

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
        interfering = self._stretches.interfering(reads, (each.target for each in writes))
        is_due = before.has_acted and bool(
            (deeds and before.woken & self._ending) or self._onlookers(before, interfering, reads, writes)
        )
        if before.has_acted and not is_due and before.rivals & before.bound & interfering:
            self.keeps_others_out = True
        return (Turn(),) if is_due else (), _Progress(
            before.rivals,
            reduce(or_, map(self._stretches.woken_by, deeds), before.woken) & self._others,
            before.bound | interfering,
            before.written | writes if writes else before.written,
            bool(deeds) or (before.has_acted and not is_due),
        )

    def _onlookers(self, before: _Progress, interfering: Bits, reads: Set[Var], writes: set[Write]) -> Bits:
        """The stretches for which it matters if they run just before a step that reads and writes this."""
        stretches, targets = self._stretches, {each.target for each in writes if each.target.scope == "thing"}
        taken_back = [each.target for each in before.written - writes if each.target in targets] if targets else []
        # What follows other entities catches up with their last values in any case.
        watching = before.rivals | before.woken & self._kinds.followers
        return (
            before.woken & ~self._kinds.passive & interfering
            | watching & stretches.interfering((), taken_back)
            | before.rivals & before.bound & stretches.interfering(_of_helpers(reads), _of_helpers(targets))
        )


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
