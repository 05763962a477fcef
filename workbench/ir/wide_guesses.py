"""Sets aside the unknown calls that could set off many automations, where that is likely to end in a fault.

Such a call would name many rules in possible findings, or use up the effort of the searches. The choice needs no
proof: a call that stays is searched like any other step, and the rule of one that is set aside is unverified.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.constant_folding import substituted
from workbench.ir.lower.home.literals import UNAVAILABLE
from workbench.language.printing import in_sentence
from workbench.model.events import TRIGGER_ID, TRIGGER_TO, Becomes, Change, Event, Trigger
from workbench.model.expressions import FALSE, TRUE, Expr, Unknown, Value, Var, constant, variables_in
from workbench.model.footprints import things_followed
from workbench.model.home import is_reach
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Delay, Raise, Step, Write, blocks_of, flatten, with_blocks

FEW_WAYS = 3  # A call with no more ways to set off automations is always searched.
_MOST_WOKEN = 24  # Rules that the calls of one rule can set off, directly or not.


class WideGuess(NamedTuple):
    """A rule whose unknown calls are set aside."""

    rule: Rule
    unknowns: tuple[str, ...]
    risk: str  # What they might do, as a phrase that begins with a verb.


def without_wide_guesses(project: Project) -> tuple[Project, list[WideGuess]]:
    """Gives the project in which those calls reach nothing. No proof about it holds for their rules."""
    rules = [rule for rule in project.rules if rule.is_automation and rule.enabled]
    guesses = {rule.id: found for rule in rules if (found := _guesses_in(rule))}
    if not guesses:
        return project, []
    reactions = _Reactions(rules)
    wide = {name: texts for name, own in guesses.items() if (texts := reactions.wide_among(own))}
    aside: dict[str, WideGuess] = {}
    # First each rule alone, and then those that are left together.
    for is_alone in (True, False):
        reactions.leave_out(wide if is_alone else {name: wide[name] for name in aside})
        for rule in (each for each in rules if each.id in wide and each.id not in aside):
            steps = [step for unknown in wide[rule.id] for step in guesses[rule.id][unknown]]
            if risk := reactions.risk_of(rule, steps):
                aside[rule.id] = WideGuess(rule, wide[rule.id], risk)
    narrowed = (
        replace(rule, then=tuple(_without(rule.then, wide[rule.id]))) if rule.id in aside else rule
        for rule in project.rules
    )
    return (replace(project, rules=tuple(narrowed)) if aside else project), list(aside.values())


def _guess(step: Step) -> str:
    """The unknown, if the step asks what a call reaches."""
    is_unknown = isinstance(step, Branch) and isinstance(step.condition, Unknown)
    return step.condition.text if is_unknown and is_reach(step.condition.text) else ""  # type: ignore[union-attr]


def _guesses_in(rule: Rule) -> dict[str, list[Step]]:
    """By unknown, the writes and events that depend on it."""
    found: dict[str, dict[Step, None]] = defaultdict(dict)

    def visit(steps: Iterable[Step]) -> None:
        for step in steps:
            if text := _guess(step):
                found[text].update((each, None) for each in flatten([step]) if isinstance(each, Write | Raise))
            else:
                for block in blocks_of(step):
                    visit(block)

    visit(rule.then)
    return {text: list(steps) for text, steps in found.items()}


def _without(steps: Sequence[Step], unknowns: Collection[str]) -> Iterator[Step]:
    kept = (each for each in steps if _guess(each) not in unknowns)
    return (with_blocks(each, lambda inner: _without(inner, unknowns)) for each in kept)


class _WakePoint(NamedTuple):
    """A place where a trigger starts or resumes a rule, with what it tells the run."""

    rule: str
    is_wait: bool
    is_held: bool
    told: tuple[tuple[Var, Expr], ...] = ()


class _Reactions:
    """Estimates which rules a write or an event sets off, and what they do, from the rules' text alone."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = {rule.id: rule for rule in rules}
        self._listeners: dict[str, list[tuple[Rule, Trigger, bool]]] = defaultdict(list)  # By Thing or event.
        for rule in self._rules.values():
            awaited = (each for step in flatten(rule.then) if isinstance(step, Await) for each in step.on)
            for trigger in dict.fromkeys((*rule.on, *awaited)):
                for subject in dict.fromkeys(_subjects(trigger)):
                    self._listeners[subject].append((rule, trigger, trigger not in rule.on))
        self._left_out: Mapping[str, Collection[str]] = {}
        self._entries = cache(self._entries_after)
        self._deeds = cache(self._deeds_from)

    def leave_out(self, unknowns: Mapping[str, Collection[str]]) -> None:
        """From now on, these calls of each rule reach nothing."""
        self._left_out = unknowns
        self._deeds.cache_clear()

    def wide_among(self, guesses: Mapping[str, list[Step]]) -> tuple[str, ...]:
        """The unknowns that can set off automations in more than a few ways."""

        def ways(steps: list[Step]) -> int:
            things = {each.target.owner for each in steps if isinstance(each, Write) and self._entries(each)}
            return len(things | {entry for each in steps if isinstance(each, Raise) for entry in self._entries(each)})

        return tuple(text for text, steps in guesses.items() if ways(steps) > FEW_WAYS)

    def risk_of(self, rule: Rule, steps: list[Step]) -> str:
        """Why a search with these steps of the rule is unlikely to end in a proof, or nothing."""
        asked: dict[Var, set[Expr]] = defaultdict(set)
        for write in (each for each in steps if isinstance(each, Write)):
            asked[write.target].add(write.value)
        woken: dict[str, None] = {}
        pending = dict.fromkeys((entry, not entry.is_held) for step in steps for entry in self._entries(step))
        for entry, is_at_once in (queue := list(pending)):
            other = self._rules[entry.rule]
            if other is rule and not entry.is_wait:
                return "set the automation off again"
            if len(woken := woken | {other.origin or other.id: None}) > _MOST_WOKEN:
                return f"set off more than {_MOST_WOKEN} automations"
            for step, is_immediate in self._deeds(entry):
                is_immediate = is_immediate and is_at_once
                is_rival = is_immediate and other is not rule and not other.passive
                if is_rival and isinstance(step, Write) and _disagrees(step, asked.get(step.target, ())):
                    name = other.origin or other.id
                    title = self._rules[name].title if name in self._rules else name
                    return f"set off {in_sentence(title)} and race with it on {step.target.owner}"
                for follower in ((each, is_immediate and not each.is_held) for each in self._entries(step)):
                    if follower not in pending:
                        pending[follower] = None
                        queue.append(follower)
        return ""

    def _entries_after(self, step: Step) -> list[_WakePoint]:
        subject = step.target.owner if isinstance(step, Write) else step.event if isinstance(step, Raise) else ""
        entries = []
        for rule, trigger, is_wait in self._listeners.get(subject, ()):
            if _may_meet(step, trigger):
                told: dict[Var, Expr] = {TRIGGER_ID: constant(trigger.id)} if trigger.id else {}
                if isinstance(step, Write) and isinstance(step.value, Value):
                    is_own = isinstance(trigger, Change) and trigger.variable == step.target
                    told |= {step.target: step.value} | ({TRIGGER_TO: step.value} if is_own else {})
                is_held = getattr(trigger, "hold", 0) != 0
                if is_wait or substituted(rule.when, told) != FALSE:
                    entries.append(_WakePoint(rule.id, is_wait, is_held, () if is_wait else tuple(told.items())))
        return entries

    def _deeds_from(self, entry: _WakePoint) -> list[tuple[Step, bool]]:
        """The writes and events of the run, each with whether it may come before the run waits."""
        told, left_out = dict(entry.told), self._left_out.get(entry.rule, ())
        deeds: dict[tuple[Step, bool], None] = {}

        def visit(steps: Iterable[Step], has_waited: bool) -> bool:
            for step in steps:
                if isinstance(step, Write | Raise):
                    deeds[step, has_waited == entry.is_wait] = None
                elif isinstance(step, Await | Delay):
                    has_waited = True
                elif isinstance(step, Branch):
                    test = step.condition if has_waited else substituted(step.condition, told)
                    arms = [arm for arm, never in ((step.then, FALSE), (step.otherwise, TRUE)) if test != never]
                    if _guess(step) not in left_out:
                        ends = [visit(arm, has_waited) for arm in arms]
                        has_waited = any(ends) if entry.is_wait else all(ends)
                else:
                    for block in blocks_of(step):
                        has_waited = visit(block, has_waited)
            return has_waited

        visit(self._rules[entry.rule].then, False)
        return list(deeds)


def _subjects(trigger: Trigger) -> list[str]:
    if isinstance(trigger, Change | Event):
        return [trigger.variable.owner if isinstance(trigger, Change) else trigger.name]
    named = variables_in(trigger.condition) if isinstance(trigger, Becomes) else ()
    return [*(var.owner for var in named), *things_followed(trigger)]


def _may_meet(step: Step, trigger: Trigger) -> bool:
    if isinstance(step, Raise) and isinstance(trigger, Event):
        given = dict(step.data)
        return all(key in given and (given[key] == each or not _is_text(given[key])) for key, each in trigger.data)
    if not isinstance(step, Write) or isinstance(trigger, Event):
        return False
    if isinstance(trigger, Change):
        is_other = _is_text(step.value) and bool(trigger.target) and step.value not in trigger.target
        is_reconnect = trigger.source == (UNAVAILABLE,)  # No call reaches such a device.
        return trigger.whole or (trigger.variable == step.target and not (is_other or is_reconnect))
    assert isinstance(trigger, Becomes)
    is_read = step.target in variables_in(trigger.condition) or step.target.owner in things_followed(trigger)
    return is_read and substituted(trigger.condition, {step.target: step.value}) != FALSE


def _is_text(value: Expr) -> bool:
    return isinstance(value, Value) and value.kind == "text"


def _disagrees(write: Write, values: Iterable[Expr]) -> bool:
    return any(each != write.value or not isinstance(each, Value) for each in values)
