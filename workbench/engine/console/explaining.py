"""States and solutions of a symbolic search for people: simplified constraints, and a path with exact values."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.console.domains import Domain, Region
from workbench.engine.console.formulas import (
    Apply,
    Formula,
    NeedsSolverError,
    SmtVariable,
    Step,
    Valuation,
    conjuncts,
    show,
    show_value,
    substitute,
    variables_in,
)
from workbench.engine.console.shapes import Shape, Shapes, fresh_names
from workbench.engine.console.signature import Signature
from workbench.engine.console.start_and_goal import Goal, Query
from workbench.engine.console.transitions import SymbolicMove
from workbench.workers.console_results import Solution, Visit

_CONJUNCT = 55  # The precedence of `and`.


class SymbolicNode(Struct, gc=False):
    number: int
    parent: "SymbolicNode | None"
    move: SymbolicMove
    shape: Shape
    region: Region
    depth: int = 0
    cover: int | None = None

    def __post_init__(self) -> None:
        self.depth = self.parent.depth + 1 if self.parent else 0

    def path(self) -> list["SymbolicNode"]:
        nodes = [self]
        while parent := nodes[-1].parent:
            nodes.append(parent)
        return nodes[::-1]


def solver_domain() -> Domain:
    from workbench.engine.console.z3_domain import Solver  # Importing Z3 takes longer than most searches.

    return Solver()


class Explainer:
    def __init__(self, signature: Signature, shapes: Shapes, query: Query, detailed: bool) -> None:
        self._detailed = detailed
        self._signature, self._shapes, self._query = signature, shapes, query

    def dimensions(self, node: SymbolicNode) -> tuple[SmtVariable, ...]:
        return self._query.recalled + node.shape.slots

    def describe(self, node: SymbolicNode, domain: Domain) -> Visit:
        return self._visit(node, domain.formula(node.region, self.dimensions(node)), {})[0]

    def solution(self, node: SymbolicNode, goal: Goal, domain: Domain) -> Solution | None:
        try:
            return self._solution(node.path(), goal, domain)
        except NeedsSolverError:
            return self._solution(node.path(), goal, solver_domain())

    def _solution(self, path: list[SymbolicNode], goal: Goal, domain: Domain) -> Solution | None:
        """Builds a solution.

        It takes the path again with all the variables of the first state, to tell which of their values fit.
        """
        carried, last = self._query.variables, path[-1]
        final = carried + last.shape.slots
        steps = [node.move.step(node.parent.shape if node.parent else None, carried) for node in path]
        steps.append(Step(final, goal.guard, final))
        regions = [domain.everything]
        for step in steps:
            if (region := domain.image(regions[-1], step)) is None:
                return None
            regions.append(region)
        if (valuations := domain.witness(regions[:-1], steps)) is None:
            return None

        visits = []
        for node, region, values in zip(path, (*regions[1:-2], regions[-1]), valuations[1:], strict=True):
            visit = _bare_visit(node)
            if self._detailed or node is last:
                constraint = domain.formula(region, carried + node.shape.slots)
                visit, names = self._visit(node, constraint, self._pattern_names(goal) if node is last else {})
            slots = {slot: values[slot] for slot in node.shape.slots}
            visits.append(replace(visit, term=self._concrete(node.shape.term, slots)))
        symbolic = {self._shapes.show(name, {}): self._shapes.show(term, names) for name, term in goal.substitution}
        assignment = {show(each): show_value(value) for each, value in values.items() if each not in slots}
        assignment |= {self._shapes.show(name, {}): self._concrete(term, slots) for name, term in goal.substitution}
        substitution = {name: text for name, text in symbolic.items() if name != text}
        return Solution(last.number, substitution, tuple(visits), dict(sorted(assignment.items())))

    def _concrete(self, term: object, values: Valuation) -> str:
        return self._shapes.show(term, values).replace(f"?:{self._signature.sorts.get('Real')}", "?")

    def _pattern_names(self, goal: Goal) -> Valuation:
        signature = self._signature
        pairs = [pair for pair in goal.substitution if all(map(signature.smt_sort, pair))]
        named = {signature.formula_of(term): signature.formula_of(name) for name, term in pairs}
        return {slot: name for slot, name in named.items() if isinstance(slot, SmtVariable)}

    def _visit(self, node: SymbolicNode, constraint: Formula, preferred: Valuation) -> tuple[Visit, Valuation]:
        """A symbolic state for display. A slot that equals a constant or another variable is shown as that."""
        if isinstance(constraint, Apply) and constraint.operator == "exists":
            constraint = constraint.arguments[-1]
        same: Valuation = {}
        tests = []
        for test in conjuncts(constraint):
            slot, value = _definition(substitute(test, same), node.shape.slots)
            if slot is None:
                tests.append(test)
            else:
                same = {each: substitute(old, {slot: value}) for each, old in same.items()} | {slot: value}
        unused = fresh_names({each.name for each in variables_in(*self._query.variables, *preferred.values())})
        open_slots = [slot for slot in node.shape.slots if slot not in same]
        names = {slot: preferred.get(slot) or SmtVariable(next(unused), slot.sort) for slot in open_slots}
        names |= {slot: substitute(value, names) for slot, value in same.items()}
        texts = tuple(show(substitute(test, names), _CONJUNCT if len(tests) > 1 else 127) for test in tests)
        term = self._shapes.show(node.shape.term, names)
        return replace(_bare_visit(node), symbolic_term=term, constraints=texts), names


def _bare_visit(node: SymbolicNode) -> Visit:
    parent = node.parent.number if node.parent else None
    return Visit(node.number, parent, node.move.label, "", str(node.shape.term.getSort()))


def _definition(test: Formula, slots: Sequence[SmtVariable]) -> tuple[SmtVariable | None, Formula]:
    """The slot that a test fixes, and its value."""
    slot: Formula = test
    value: Formula = True
    if isinstance(test, Apply) and test.operator == "not":
        slot, value = test.arguments[0], False
    elif isinstance(test, Apply) and test.operator == "===":
        slot, value = test.arguments
    fixes = isinstance(slot, SmtVariable) and slot in slots and not isinstance(value, Apply) and slot != value
    return slot if fixes and isinstance(slot, SmtVariable) else None, value
