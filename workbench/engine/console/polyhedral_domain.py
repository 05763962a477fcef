"""Sets of values as unions of the machine engine's zones. Exact, or else it raises NeedsSolverError."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, product
from math import prod

from workbench.engine.console import integer_points, linearizing
from workbench.engine.console.formulas import (
    Formula,
    NeedsSolverError,
    SmtVariable,
    Sort,
    Step,
    Valuation,
    factored,
    negation,
    sort_of,
)
from workbench.engine.console.linearizing import MAX_CASES, Case, Linearizer, added, joined
from workbench.engine.console.subsumption import Covers
from workbench.engine.linear import CONSTANT, Form, pin, row_of
from workbench.engine.zones.polyhedra import Polyhedron, Update, constraints
from workbench.model.expressions import Number

Union = tuple[Polyhedron, ...]

_MAX_PARTS = 200
_MAX_MERGED_PARTS = 8


class _Branch:
    """A convex piece of a step."""

    def __init__(self, sorts: list[Sort], results: list[Sort], case: Case, outputs: list[Form]) -> None:
        self.limits, self.outputs = constraints(case), outputs
        lost = integer_points.lost_integers(
            sorts, [f for f, sort in zip(outputs, results, strict=True) if sort == "Integer"]
        )
        # Integers that the outputs do not determine are parked behind them, to be dropped with care.
        self.sorts: list[Sort] = results + [sorts[dimension] for dimension in lost]
        parked: list[Form] = [{dimension: 1} for dimension in lost]
        forms = enumerate(outputs + parked)
        self.width = max(len(sorts), len(self.sorts))
        self.update = Update({at: form for at, form in forms if form != {at: 1}}, self.width)


class _LinearStep:
    def __init__(self, step: Step) -> None:
        self.variables = step.variables()
        linearizer = Linearizer(self.variables)
        fresh = list(enumerate(linearizer.sorts))[len(step.inputs) :]
        truths: list[list[Case]] = [[(pin(at, 0),), (pin(at, 1),)] for at, sort in fresh if sort == "Boolean"]
        guards = joined([linearizer.cases(step.guard), *truths])
        choices = [linearizer.forms(output) for output in step.outputs]
        if len(guards) * prod(map(len, choices)) > MAX_CASES:
            raise NeedsSolverError
        self.sorts, self.results = linearizer.sorts, [sort_of(output) for output in step.outputs]
        self.has_integers = "Integer" in self.sorts
        self.branches = [
            _Branch(
                self.sorts,
                self.results,
                sum((case for case, _ in chosen), (*guard, *linearizer.definitions)),
                [form for _, form in chosen],
            )
            for guard in guards
            for chosen in product(*choices)
        ]

    def pieces(self, region: Union) -> Iterator[tuple[Polyhedron, _Branch]]:
        """New zones over all the step's variables, in which its guard holds. They may lack whole points."""
        for part in region:
            for branch in self.branches:
                zone = part.copy()
                if missing := branch.width - zone.space_dimension():
                    zone.add_space_dimensions(missing, False)
                zone.add_constraints(branch.limits)
                if not zone.is_empty():
                    yield zone, branch

    def has_point(self, zone: Polyhedron) -> bool:
        return not self.has_integers or integer_points.point_in(zone, self.sorts, integers_only=True) is not None


class Polyhedra:
    def __init__(self) -> None:
        self.everything: Union = (Polyhedron.of(0),)
        self._steps: dict[Step, _LinearStep] = {}
        self._kept: dict[Hashable, Covers] = defaultdict(Covers)

    def image(self, region: Union, step: Step) -> Union | None:
        linear, parts = self._linear(step), []
        for zone, branch in linear.pieces(region):
            if linear.has_point(zone):
                zone.assign(branch.update)
                zone.remove_higher_space_dims(len(branch.sorts))
                shadows = [zone]
                for size in range(len(branch.sorts), len(linear.results), -1):
                    shadows = _fewer(
                        [each for one in shadows for each in integer_points.without_last(one, branch.sorts[:size])]
                    )
                parts += shadows
        return tuple(_fewer(parts)) or None

    def meets(self, region: Union, step: Step) -> bool:
        linear = self._linear(step)
        return any(linear.has_point(zone) for zone, _ in linear.pieces(region))

    def fold(self, key: Hashable, region: Union, number: int) -> tuple[Union | None, int | None]:
        covers = [self._kept[key].add(zone, number) for zone in region]
        new = tuple(zone for zone, cover in zip(region, covers, strict=True) if cover is None)
        return (new, None) if new else (None, covers[0])

    def formula(self, region: Union, variables: Sequence[SmtVariable]) -> Formula:
        sorts = [variable.sort for variable in variables]
        parts = []
        for zone in region:
            if "Integer" in sorts:
                zone = zone.within(constraints(linearizing.tightened(row, sorts) for row in zone.rows())) or zone
            rows = sorted(zone.rows(), key=lambda row: (row.terms[-1][0], len(row.terms), -row.terms[-1][1]))
            parts.append([linearizing.formula_of(row, variables) for row in rows])
        return factored(_without_free_truths(parts))

    def witness(self, regions: Sequence[Union], steps: Sequence[Step]) -> list[Valuation]:
        valuations: list[Valuation] = []
        wanted: list[Number] = []
        for region, step in zip(reversed(regions), reversed(steps), strict=True):
            linear = self._linear(step)
            point = _point_leading_to(linear, region, wanted)
            valuations.append({each: _value(each.sort, point[at]) for at, each in enumerate(linear.variables)})
            # Arithmetic on fractions is slow, and most of these are whole.
            wanted = [int(point[at]) if point[at].denominator == 1 else point[at] for at in range(len(step.inputs))]
        return valuations[::-1]

    def _linear(self, step: Step) -> _LinearStep:
        if (known := self._steps.get(step)) is None:
            known = self._steps[step] = _LinearStep(step)
        return known


def _point_leading_to(linear: _LinearStep, region: Union, wanted: list[Number]) -> dict[int, Number]:
    for zone, branch in linear.pieces(region):
        pairs = zip(branch.outputs, wanted, strict=False)
        arriving = zone.within(constraints(row_of(added(form, {CONSTANT: value}, -1), "==") for form, value in pairs))
        if arriving and (point := integer_points.point_in(arriving, linear.sorts)) is not None:
            return point
    raise NeedsSolverError


def _value(sort: Sort, amount: Number) -> Formula:
    return Fraction(amount) if sort == "Real" else int(amount) if sort == "Integer" else bool(amount)


def _fewer(zones: list[Polyhedron]) -> list[Polyhedron]:
    parts: list[Polyhedron] = []
    for zone in zones:
        if any(part.contains(zone) for part in parts):
            continue
        parts = [part for part in parts if not zone.contains(part)]
        for at in reversed(range(len(parts) if len(parts) < _MAX_MERGED_PARTS else 0)):
            if merged := zone.merged_with(parts[at]):
                zone = merged
                del parts[at]
        parts.append(zone)
        if len(parts) > _MAX_PARTS:
            raise NeedsSolverError
    return parts


def _without_free_truths(parts: list[list[Formula]]) -> list[list[Formula]]:
    """Joins two parts that differ only in the value of one truth variable, for as long as there are such."""
    for first, second in combinations(parts, 2):
        difference = set(first) ^ set(second)
        if len(difference) == 2 and any(negation(test) in difference for test in difference):
            rest = [part for part in parts if part is not first and part is not second]
            return _without_free_truths([[test for test in first if test not in difference], *rest])
    return parts
