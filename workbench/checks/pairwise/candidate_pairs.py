"""Which pairs of rules could have a finding on one variable."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeAlias

from msgspec import Struct, field

from workbench.checks.pairwise.box_tree import Boxed, BoxTree
from workbench.checks.pairwise.boxes import Box, after, boxes_of, point, tipping
from workbench.checks.pairwise.shapes import ShapedRule, WriteTarget
from workbench.model.expressions import TRUE, Value, Var, number
from workbench.model.findings import FindingKind
from workbench.workers.conflicts import Topic, numbered

# A rule, and a label that it shares with the rules that it cannot have this finding with.
Member: TypeAlias = tuple[ShapedRule, Hashable | None]
Bounds: TypeAlias = Callable[[ShapedRule], list[Box]]

_FEW_PAIRS = 36
_CASCADES: dict[str, FindingKind] = {"env": "state_env_cascade", "capability": "agent_loop_cascade"}


class Usage(Struct, gc=False):
    """The rules that set one variable, and those whose condition reads it."""

    setters: dict[ShapedRule, WriteTarget] = field(default_factory=dict)
    readers: list[ShapedRule] = field(default_factory=list)


class Side:
    def __init__(self, members: list[Member], bounds: Bounds) -> None:
        self.members = members
        self.bounds = bounds

    @cached_property
    def tree(self) -> BoxTree[ShapedRule]:
        return BoxTree([Boxed(entry, label, box) for entry, label in self.members for box in self.bounds(entry)])


class Pairing:
    """The candidate pairs for one kind of finding: a rule on the left with one on the right."""

    def __init__(
        self, kind: FindingKind, topic: Topic, left: Side, right: Side | None = None, *, advisory: bool = False
    ) -> None:
        self.kind = kind
        self.topic = topic
        self.left = left
        self.right = right or left
        self.advisory = advisory  # Its findings block nothing, so it need not be exhaustive.

    def partners(self, member: Member, side: Side) -> Iterator[ShapedRule]:
        other = self.right if side is self.left else self.left
        entry, label = member
        if len(side.members) * len(other.members) <= _FEW_PAIRS:
            yield from (each for each, its in other.members if each is not entry and (label is None or its != label))
            return
        seen = {entry}
        for box in side.bounds(entry):
            for each in other.tree.matches(label, box):
                if each not in seen:
                    seen.add(each)
                    yield each


def pairings(var: Var, usage: Usage, arbitrates: bool) -> Iterator[Pairing]:
    """The candidate pairs on one variable, for each kind of finding.

    Rules stand in the order of their ids, so that what is found does not depend on their order in the project.
    """
    setters = sorted(usage.setters.items(), key=_by_id)
    live = [(entry, target) for entry, target in setters if entry.shape.fires]
    if len(setters) > 1:
        if var.scope == "capability":
            yield from _grants(var, [entry for entry, _ in setters])
        if len(live) > 1 and var.scope != "ledger":
            yield from _collisions(var, live, arbitrates)
        yield from _repeats(var, [entry for entry, _ in live])
    if usage.readers and live:
        readers = sorted(((entry, None) for entry in usage.readers if entry.shape.fires), key=_by_id)
        causes = Side([(entry, None) for entry, _ in live], partial(_outcome, var, False))
        yield Pairing(
            _CASCADES.get(var.scope, "state_cascade"), "enables", causes, Side([*readers], partial(_awaited, var))
        )
        if var.scope == "capability":
            givers = Side([(entry, entry.shape.needs) for entry, _ in live], partial(_outcome, var, True))
            takers = Side([(entry, entry.shape.needs) for entry, _ in readers], partial(_awaited, var))
            yield Pairing("authority_escalation", "escalates", givers, takers)


def _grants(var: Var, setters: list[ShapedRule]) -> Iterator[Pairing]:
    positions = ((entry, entry.variables.index(var)) for entry in setters)
    givers: list[Member] = [(entry, entry.shape.grants[at]) for entry, at in positions if at in entry.shape.grants]
    for tied in _groups([(entry, None) for entry, _ in givers], _priority):
        yield Pairing("capability_shadowing", "shadows", Side(tied, _anywhere))
    yield Pairing("pack_tool_composition_mismatch", "reshapes", Side(givers, _anywhere))


def _collisions(var: Var, live: list[tuple[ShapedRule, WriteTarget]], arbitrates: bool) -> Iterator[Pairing]:
    everyone: list[Member] = [(entry, target.label) for entry, target in live]
    if live[0][1].role == "argument":
        yield Pairing("tool_call_conflict", "calls", Side(everyone, _condition))
        return
    kind: FindingKind = "env_conflict" if var.scope == "env" else "state_conflict"
    direct: list[Member] = [(entry, target.label) for entry, target in live if target.role == "write"]
    if not arbitrates:
        yield Pairing(kind, "clash", Side(direct, _condition))
    else:
        yield from (Pairing(kind, "clash", Side(tied, _condition)) for tied in _groups(direct, _priority))
        ranked: list[Member] = [(entry, entry.rule.priority) for entry, _ in direct]
        yield Pairing(kind, "clash", Side(ranked, _condition), advisory=True)
    if len(direct) < len(live):
        physical: list[Member] = [(entry, target.label) for entry, target in live if target.role == "effect"]
        yield Pairing("env_conflict", "clash", Side(physical, _condition), Side(everyone, _condition))


def _repeats(var: Var, entries: list[ShapedRule]) -> Iterator[Pairing]:
    """The candidates for `redundant`. Rules with the same steps are compared under the first thing that they set."""
    anchored: list[Member] = [(entry, None) for entry in entries if anchor(entry) == var]
    for alike in _groups(anchored, lambda entry: (entry.rule.then, entry.rule.agent)):
        # One condition implies another only if they share a variable, or the other always holds.
        by_variable = defaultdict(list)
        for member in alike:
            for watched in member[0].variables[: member[0].shape.watched]:
                by_variable[watched].append(member)
        for sharing in by_variable.values():
            if len(sharing) > 1:
                yield Pairing("redundant", "covers", Side(sharing, _condition), advisory=True)
        if always := [member for member in alike if member[0].shape.outline.when == TRUE]:
            yield Pairing("redundant", "covers", Side(always[:1], _anywhere), Side(alike, _anywhere), advisory=True)


def anchor(entry: ShapedRule) -> Var:
    first = next(iter(entry.shape.targets), None)
    return Var("hidden", "steps", repr(entry.rule.then)) if first is None else entry.variables[first]


def _groups(members: Sequence[Member], key: Callable[[ShapedRule], Hashable]) -> list[list[Member]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member[0])].append(member)
    return [group for group in groups.values() if len(group) > 1]


def _by_id(member: tuple[ShapedRule, object]) -> str:
    return member[0].rule.id


def _priority(entry: ShapedRule) -> int:
    return entry.rule.priority


def _anywhere(entry: ShapedRule) -> list[Box]:
    return [{}]


def _condition(entry: ShapedRule) -> list[Box]:
    return boxes_of(entry.shape.outline.when, entry.variables)


def _outcome(var: Var, upward: bool, entry: ShapedRule) -> list[Box]:
    """Where its writes lead and, if `upward`, the levels of authority above its own."""
    writes = {
        entry.variables[position]: target.label if target.always and isinstance(target.label, Value) else None
        for position, target in entry.shape.targets.items()
    }
    writes |= {each: None for each in writes if each.scope == "ledger"}  # Their labels only stand for their values.
    extra: Box = {(var, "authority"): (point(number(entry.shape.needs)), math.inf)} if upward else {}
    if (value := writes[var]) is not None:
        extra[var, "number" if value.is_number else "other"] = (point(value), point(value))
    return [after(box, writes) | extra for box in _condition(entry)]


def _awaited(var: Var, entry: ShapedRule) -> list[Box]:
    """Where its condition holds, which writes of the variable can bring that about, and the authority that it needs."""
    numbers, others = tipping(entry.shape.outline.when, numbered(entry.variables.index(var)))
    level = point(number(entry.shape.needs))
    extra: Box = {(var, "number"): numbers, (var, "other"): others, (var, "authority"): (level, level)}
    return [box | extra for box in _condition(entry)]
