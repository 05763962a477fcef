"""An automation's steps in plain form, with the points at which a run can stop and go on."""

from collections.abc import Container, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from workbench.ir.lower.calendar import with_phase_tests
from workbench.ir.lower.implied_unknowns import as_trigger, steps_with_implied_unknowns
from workbench.ir.lower.symbols import Symbols
from workbench.ir.observations import Did
from workbench.language.printing import show_event
from workbench.model.events import ENDED_BY, TIMED_OUT, is_run_local
from workbench.model.expressions import Expr, Var, all_of, conjuncts, variables_in
from workbench.model.footprints import writes
from workbench.model.plain import Plain, PlainStep, Vocabulary, flatten_plain, variables_of
from workbench.model.rules import Rule
from workbench.model.steps import (
    Announce,
    Atomic,
    Await,
    Branch,
    Invoke,
    Raise,
    Step,
    Stop,
    Turn,
    While,
    is_pause,
    with_blocks,
)
from workbench.model.traces import Message, Participant


class BasicBlock(NamedTuple):
    """Steps that cannot stop the run. Listeners see each write by itself, or with `at_once` all as one change."""

    steps: tuple[PlainStep, ...]
    reads: frozenset[Var]  # The variables of the run among what it reads.
    at_once: bool = False
    toggled: Var | None = None
    interim: frozenset[Var] = frozenset()


class Fork(NamedTuple):
    condition: Expr
    then: "tuple[Node, ...]"
    otherwise: "tuple[Node, ...]"
    source: Branch


class LoopPoint(NamedTuple):
    point: int
    condition: Expr
    then: "tuple[Node, ...]"


class TurnPoint(NamedTuple):
    point: int


class WaitPoint(NamedTuple):
    point: int
    step: Await


class RoundEnd(NamedTuple):
    """The end of a loop's body. Other rules get their turn after each round of a loop."""

    point: int


Point: TypeAlias = WaitPoint | LoopPoint | TurnPoint
Node: TypeAlias = BasicBlock | Fork | Point | RoundEnd | Stop


class ControlFlow:
    """The steps of an automation, with its wait points numbered.

    `locals` gives the temporary that stands for each variable of a run, such as `trigger.id`.
    """

    def __init__(self, rule: Rule, vocabulary: Vocabulary, symbols: Symbols) -> None:
        self.rule = rule
        self.locals: dict[Var, Var] = {}
        self.points: list[Point] = []  # Each has its position, counted from 1, as its number.
        self._symbols = symbols
        self._plain = Plain(vocabulary, rule.id, rule.agent, self._renamed, each_unknown_apart=True)
        self._count = 0
        self.when = self.condition(rule.when)
        self.body = self._nodes(rule.then)
        self.points.sort(key=lambda node: node.point)
        self.rests = dict(_rests(self.body, ()))  # What follows each point.

    def condition(self, condition: Expr) -> Expr:
        return self._plain.condition(with_phase_tests(condition))

    def trigger_condition(self, condition: Expr) -> Expr:
        return self._plain.condition(as_trigger(condition))

    def name_of(self, node: Point) -> str:
        """Saved traces name the points, so the turns that expansion adds do not shift the numbers of the others."""
        turns = sum(isinstance(each, TurnPoint) for each in self.points[: node.point])
        if isinstance(node, WaitPoint):
            return f"wait {node.point - turns}"
        return f"turn {turns}" if isinstance(node, TurnPoint) else f"loop {node.point - turns}"

    def known_of_trigger(self, temporaries: Container[Var]) -> Expr:
        """What the rule's condition says of the trigger's data in these temporaries, which no run changes."""
        changed = {TIMED_OUT, ENDED_BY, *writes(self.rule)}
        data = (temporary for var, temporary in self.locals.items() if is_run_local(var) and var not in changed)
        fixed = {each for each in data if each in temporaries}
        return all_of(test for test in conjuncts(self.when) if fixed.issuperset(variables_in(test)))

    def read_in(self, nodes: Iterable[Node]) -> set[Var]:
        """The temporaries of the run that the nodes read."""
        own, read = set(self.locals.values()), set[Var]()
        for node in walk_nodes(nodes) if own else ():
            if isinstance(node, BasicBlock):
                read |= node.reads
            elif isinstance(node, Fork | LoopPoint):
                read |= own.intersection(variables_in(node.condition))
        return read

    def _renamed(self, var: Var) -> Var:
        if var.scope != "local" and not (self.rule.on and is_run_local(var)):
            return var
        if var not in self.locals:
            self.locals[var] = self._symbols.temporary(self.rule.id, f"{var.owner}.{var.name}")
        return self.locals[var]

    def _nodes(self, steps: Sequence[Step]) -> tuple[Node, ...]:
        nodes: list[Node] = []
        for step in steps:
            if isinstance(step, Branch) and not step.toggled:
                nodes.append(
                    Fork(self.condition(step.condition), self._nodes(step.then), self._nodes(step.otherwise), step)
                )
            elif isinstance(step, While):
                point = self._count = self._count + 1
                test = self.condition(step.condition)
                nodes.append(loop := LoopPoint(point, test, (*self._nodes(step.then), RoundEnd(point))))
                self.points.append(loop)
            elif isinstance(step, Turn):
                self._count += 1
                nodes.append(turn := TurnPoint(self._count))
                self.points.append(turn)
            elif is_pause(step):
                self._count += 1
                nodes.append(
                    wait := WaitPoint(self._count, step if isinstance(step, Await) else _as_wait(step.seconds))
                )
                self.points.append(wait)
            elif isinstance(step, Stop):
                nodes.append(step)
            else:
                nodes.append(self._block(step))
        return tuple(nodes)

    def _block(self, step: Step) -> BasicBlock:
        inner = tuple(steps_with_implied_unknowns(_unwrapped([step])))
        steps: tuple[PlainStep, ...]
        match inner:
            case [Raise(event, given)]:
                steps = (Raise(event, tuple((key, self._plain.value(value)) for key, value in given)),)
            case _:
                steps = self._plain.steps(inner)
        match step:
            case Invoke(thing, command):
                steps = (Did(f"calls {show_event(thing)}.{command}"), *steps)
            case Announce(Message(receiver=Participant("tool" | "approver" as kind, name))):
                steps = (Did(f"{'calls' if kind == 'tool' else 'asks'} {name}"), *steps)
        reads: frozenset[Var] = frozenset()
        if self.locals:
            data = tuple(pair for each in flatten_plain(steps) if isinstance(each, Raise) for pair in each.data)
            read = [*variables_of(steps, targets=False), *(var for _, value in data for var in variables_in(value))]
            reads = frozenset(self.locals.values()).intersection(read)
        if isinstance(step, Atomic):
            return BasicBlock(steps, reads, at_once=True, interim=step.interim)
        return BasicBlock(steps, reads, toggled=step.toggled if isinstance(step, Branch) else None)


def walk_nodes(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, Fork):
            yield from walk_nodes(node.then + node.otherwise)
        elif isinstance(node, LoopPoint):
            yield from walk_nodes(node.then)


def _as_wait(seconds: Fraction) -> Await:
    return Await((), seconds)


def _unwrapped(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps, with the inner ones in place of each `Atomic`."""
    for step in steps:
        yield from _unwrapped(step.then) if isinstance(step, Atomic) else [with_blocks(step, _unwrapped)]


def _rests(nodes: tuple[Node, ...], after: tuple[Node, ...]) -> Iterator[tuple[int, tuple[Node, ...]]]:
    for position, node in enumerate(nodes):
        if isinstance(node, WaitPoint | TurnPoint):
            yield node.point, nodes[position + 1 :] + after
        elif isinstance(node, LoopPoint):
            yield node.point, (again := nodes[position:] + after)
            yield from _rests(node.then, again)
        elif isinstance(node, Fork) and any(isinstance(each, Point) for each in walk_nodes([node])):
            for side in (node.then, node.otherwise):
                yield from _rests(side, nodes[position + 1 :] + after)
