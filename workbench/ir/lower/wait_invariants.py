"""What is known of the bookkeeping of expansion while a run waits, such as that it still has its turn at a script.

A value is known if the run has written it on every way to the wait, and every write of another run lies behind a test
that the value fails (Owicki and Gries's freedom from interference). A search from any state is spared the rest.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from workbench.ir.constant_folding import substituted
from workbench.ir.lower.control_flow import BasicBlock, ControlFlow, Fork, LoopPoint, Node, Point, walk_nodes
from workbench.model.expressions import FALSE, Compare, Expr, Value, Var, all_of, negation, variables_in
from workbench.model.plain import flatten_plain
from workbench.model.steps import Stop, Write

Values: TypeAlias = dict[Var, Value]
_Tests: TypeAlias = tuple[Expr, ...]


class _Site(NamedTuple):
    """A write, with the tests that its run has passed since others last had a turn."""

    flow: ControlFlow
    tests: _Tests


class WaitInvariants:
    """Finds the invariants of the automations' waits. `variables` are those that nothing else writes."""

    def __init__(self, flows: Iterable[ControlFlow], variables: Collection[Var]) -> None:
        self._variables = variables
        self._sites: dict[Var, list[_Site]] = defaultdict(list)
        for flow in flows if variables else ():
            self._note_sites(flow, flow.body, ())
        self._fails = cache(lambda test, var, value: substituted(test, {var: value}) == FALSE)
        self._writers = {site.flow for sites in self._sites.values() for site in sites}

    def of(self, flow: ControlFlow) -> dict[int, Expr]:
        """For each point of the automation, a test that holds until a run goes on from there."""
        points: dict[int, Values] = {}
        if flow in self._writers and flow.points:
            self._follow(flow, flow.body, {}, points)
        return {point: all_of(Compare("==", *each) for each in known.items()) for point, known in points.items()}

    def _note_sites(self, flow: ControlFlow, nodes: Sequence[Node], tests: _Tests) -> _Tests:
        for node in nodes:
            if isinstance(node, BasicBlock):
                for write in self._writes(node):
                    self._sites[write.target].append(_Site(flow, tests))
            elif isinstance(node, Fork):
                then = self._note_sites(flow, node.then, self._passed(tests, node.condition, True))
                otherwise = self._note_sites(flow, node.otherwise, self._passed(tests, node.condition, False))
                tests = tuple(each for each in then if each in otherwise)
            elif isinstance(node, LoopPoint):
                self._note_sites(flow, node.then, ())
                tests = self._passed((), node.condition, False)
            elif not isinstance(node, Stop):
                tests = ()
        return tests

    def _passed(self, tests: _Tests, condition: Expr, holds: bool) -> _Tests:
        if not any(var in self._variables for var in variables_in(condition)):
            return tests
        return (*tests, condition if holds else negation(condition))

    def _follow(self, flow: ControlFlow, nodes: Sequence[Node], known: Values, points: dict[int, Values]) -> Values:
        for node in nodes:
            if isinstance(node, BasicBlock):
                for write in self._writes(node):
                    known = {var: value for var, value in known.items() if var != write.target}
                    if node.steps == (write,) and isinstance(write.value, Value) and write.value.kind == "integer":
                        known[write.target] = write.value
            elif isinstance(node, Fork):
                then, otherwise = (self._follow(flow, side, known, points) for side in (node.then, node.otherwise))
                known = dict(each for each in then.items() if each in otherwise.items())
            elif isinstance(node, Point):
                body = node.then if isinstance(node, LoopPoint) else ()
                blocks = (each for each in walk_nodes(body) if isinstance(each, BasicBlock))
                written = {write.target for each in blocks for write in self._writes(each)}
                known = points[node.point] = {
                    var: value for var, value in known.items() if var not in written and self._lasts(flow, var, value)
                }
                self._follow(flow, body, known, points)
        return known

    def _lasts(self, flow: ControlFlow, var: Var, value: Value) -> bool:
        """Whether no other run can write the variable while it has the value."""
        others = (each for each in self._sites[var] if each.flow is not flow or flow.rule.mode == "parallel")
        return all(any(self._fails(test, var, value) for test in each.tests) for each in others)

    def _writes(self, block: BasicBlock) -> Iterator[Write]:
        return (each for each in flatten_plain(block.steps) if type(each) is Write and each.target in self._variables)
