"""A few values for each variable, which stand for all that the rules can tell apart."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import pairwise

from workbench.model.expressions import FALSE, TRUE, Number, Value, Var, constant, number
from workbench.model.rules import Variable

MAX_COUNTED = 64  # An integer with no more values than this has all of them tried, so arithmetic on it is exact.

_SIDES = {"<": 1, ">=": 1, ">": -1, "<=": -1}  # Where the numbers lie that the test cannot tell from its constant.
_NUMBERS = ("counter.", "input_number.", "number.")
_PAIRS = (("on", "off"), ("open", "closed"), ("locked", "unlocked"), ("home", "not_home"))
_OPPOSITES = {constant(one): constant(other) for pair in _PAIRS for one, other in (pair, pair[::-1])}


def is_counted(declared: Variable | None) -> bool:
    if declared is None or declared.type != "integer" or declared.low is None or declared.high is None:
        return False
    return declared.high - declared.low < MAX_COUNTED


class Domains:
    """Variables that are compared with or copied to each other form a group, and share their constants."""

    def __init__(self, declarations: Mapping[Var, Variable]) -> None:
        self._declarations = declarations
        self._groups: dict[Var, list[Var]] = {}
        self._constants: dict[Var, dict[Value, None]] = defaultdict(dict)
        self._sides: dict[tuple[Var, Value], set[int]] = defaultdict(set)
        self._restless: set[Var] = set()
        self._related: set[Var] = set()
        self._copied: set[Var] = set()
        self._ordered: list[tuple[Var, Var]] = []
        self.computed: set[Var] = set()  # What arithmetic is written to.
        self._values: dict[Var, list[Value]] = {}

    def mention(self, var: Var, *values: Value) -> None:
        for value in values:
            self.test(var, "==", value)

    def test(self, var: Var, operator: str, value: Value) -> None:
        self._constants[var][value] = None
        self._sides[var, value].add(_SIDES.get(operator, 0))

    def watch_closely(self, var: Var) -> None:
        """Even a change that no test notices wakes a rule."""
        self._restless.add(var)

    def link(self, one: Var, other: Var, operator: str = "") -> None:
        """By a comparison or, without an operator, by a copy."""
        first, second = self.group(one), self.group(other)
        if first is not second:
            first += second
            self._groups.update(dict.fromkeys(second, first))
        (self._related if operator else self._copied).update((one, other))
        if operator in _SIDES:
            self._ordered.append((one, other))

    def undersampled(self, is_chosen: Callable[[Var], bool]) -> Var | None:
        """A variable for which a few values are too few: it meets computed ones, or can outgrow its own copy."""
        growing = {one for one, other in self._ordered if self._copied.issuperset((one, other))}
        suspects = growing.union(var for var in self._related if self.computed.intersection(self.group(var)))
        members = (member for var in sorted(suspects) for member in self.group(var))
        return next((var for var in members if is_chosen(var) and not is_counted(self._declarations.get(var))), None)

    def share_declared_values(self, is_real: Callable[[Var], bool]) -> None:
        """What a variable is declared to hold is a constant to the others of its group."""
        for var, declared in self._declarations.items():
            others = [
                self._declarations.get(each) for each in self._groups.get(var, ()) if each != var and is_real(each)
            ]
            if is_counted(declared) and len(self._groups.get(var, ())) > 1:
                self.mention(var, *self._numbers([var], declared, [], 0))
            if others and declared.initial is not None:
                self.mention(var, declared.initial)
            if any(not each or (each.type, each.values) != (declared.type, declared.values) for each in others):
                self.mention(var, *((FALSE, TRUE) if declared.type == "boolean" else map(constant, declared.values)))

    def group(self, var: Var) -> list[Var]:
        return self._groups.setdefault(var, [var])

    def constants(self, var: Var) -> list[Value]:
        return list(dict.fromkeys(value for member in self.group(var) for value in self._constants[member]))

    def values(self, var: Var) -> list[Value]:
        """The likeliest come first, since examples are made of the first that fit."""
        if var not in self._values:
            self._values[var] = self._choose(var)
        return self._values[var]

    def _choose(self, var: Var) -> list[Value]:
        group, constants = self.group(var), self.constants(var)
        spare = max(min(len(self._related.intersection(group)), 4), 2 if self._restless.intersection(group) else 1)
        spare = max(spare, 2) if len(group) > 2 and not constants else spare  # Two copies to one variable may differ.
        declared = self._declarations.get(var) or Variable(var)
        if declared.type == "parameter" and declared.initial:
            return [declared.initial]
        if declared.type == "boolean":
            return [FALSE, TRUE]
        if declared.type == "enumeration":
            options = list(map(constant, declared.values))
            return [each for each in options if each in constants] + [
                each for each in options if each not in constants
            ][:spare]
        numbers = [each for each in constants if each.is_number]
        ordered = not constants and not self._related.isdisjoint(group)
        if declared.is_numeric:
            return self._distinct(var, self._numbers(group, declared, numbers, spare))
        values = (
            self._numbers(group, declared, numbers, spare) if (numbers or ordered) and declared.type != "text" else []
        )
        values = (
            [each for each in constants if not each.is_number]
            + values
            + [each for each in numbers if each not in values]
        )
        if any(each.kind == "boolean" for each in values):
            values += [each for each in (FALSE, TRUE) if each not in values]
        # Home Assistant's entities, which have a dot in their name, can always be unavailable.
        entity = "." in var.owner
        if entity and not constants and not ordered:
            values = list(map(constant, (0, 1) if var.owner.startswith(_NUMBERS) else ("on", "off")))
        opposites = [other for each in values if (other := _OPPOSITES.get(each)) and other not in values]
        values += opposites
        if opposites and spare == len(group) == 1:  # They already stand for what no test names.
            return self._distinct(var, values)
        if entity or var.owner == "event" or not values or any(each.kind == "text" for each in values):
            names = ["unavailable", "unknown"] if entity and var.name == "state" else []
            others = map(constant, [*names, *("another value" + "'" * count for count in range(len(values) + spare))])
            values += [each for each in others if each not in values][: 1 if numbers else spare]
        return self._distinct(var, values)

    def _distinct(self, var: Var, values: list[Value]) -> list[Value]:
        """Without each threshold that no test tells from the next number, which is itself no constant."""
        declared = self._declarations.get(var)
        is_tight = declared is not None and declared.type == "integer" and var in self._restless
        if len(self.group(var)) > 1 or is_counted(declared) or is_tight:
            return values
        marks = Counter(each.data for each in self._constants[var] if each.is_number)
        points = sorted({each.data for each in values if each.is_number})

        def is_needless(value: Value) -> bool:
            sides = self._sides.get((var, value), set())
            if not value.is_number or sides not in ({1}, {-1}) or marks[value.data] > 1:
                return False
            place = points.index(value.data) + min(sides)
            if not 0 <= place < len(points):
                return False
            low, high = sorted((value.data, points[place]))
            return sum(low <= mark <= high for mark in marks) == 1

        return [each for each in values if not is_needless(each)]

    def _numbers(self, group: list[Var], declared: Variable, numbers: list[Value], spare: int) -> list[Value]:
        low, high = declared.low, declared.high
        if is_counted(declared) and low is not None and high is not None:
            return [number(each) for each in range(math.ceil(low), math.floor(high) + 1)]
        limits = (self._declarations.get(member) for member in group)
        bounds = [bound for each in limits if each for bound in (each.low, each.high) if bound is not None]
        marks = sorted({each.data for each in numbers}.union(bounds))
        if not marks:
            return [number(10 * step) for step in range(1, spare + 2)]
        points: list[Number] = []
        for start, end in pairwise([marks[0] - spare - 1, *marks, marks[-1] + spare + 1]):
            whole = range(math.floor(start) + 1, math.ceil(end))
            if whole[spare - 1 :] or declared.type == "integer":
                points += whole[(whole.stop - whole.start - spare) // 2 * bool(whole[spare:]) :][:spare]
            else:
                points += [start + Fraction(end - start) * step / (spare + 1) for step in range(1, spare + 1)]
        allowed = [
            each for each in (*points[::-1], *marks) if (low is None or each >= low) and (high is None or each <= high)
        ]
        return [number(each) for each in allowed if declared.type != "integer" or each.denominator == 1]
