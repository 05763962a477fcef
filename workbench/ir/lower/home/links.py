"""What the rules read, write and listen for. The first pass gathers it, and the second asks."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from workbench.ir.lower.home.entities import is_stand_in, may_overlap
from workbench.ir.lower.home.intermediate_steps import Exit, ExitScope, If, Later, Loop, Piece, walk_pieces
from workbench.ir.lower.home.literals import domain_of
from workbench.model.events import At, Becomes, Change, Event, Trigger
from workbench.model.expressions import Compare, Expr, Value, Var, variables_in, walk
from workbench.model.steps import Await, Raise, Write, expressions_in, flatten


class Links:
    def __init__(self) -> None:
        self.read: set[Var] = set()  # Those that are watched too.
        self.watched: dict[Var, list[Change | Becomes]] = defaultdict(list)
        self.written: dict[Var, set[Expr]] = defaultdict(set)
        self.heard: dict[str, list[Event]] = defaultdict(list)
        self.raised: set[str] = set()
        self.origins: set[str] = set()  # Of the moments of the day that triggers name.

    def add_test(self, expression: Expr) -> None:
        self.read.update(variables_in(expression))

    def add_triggers(self, triggers: Iterable[Trigger]) -> None:
        for trigger in triggers:
            if isinstance(trigger, Event):
                self.heard[trigger.name].append(trigger)
            elif isinstance(trigger, At):
                self.origins.add(trigger.origin)
            elif isinstance(trigger, Change | Becomes):
                for var in variables_in(trigger.variable if isinstance(trigger, Change) else trigger.condition):
                    self.watched[var].append(trigger)
                    self.read.add(var)

    def add_pieces(self, pieces: Iterable[Piece]) -> None:
        for piece in walk_pieces(pieces):
            if isinstance(piece, If | Loop):
                self.add_test(piece.test)
            elif not isinstance(piece, ExitScope | Exit | Later):
                for expression in expressions_in([piece]):
                    self.add_test(expression)
                for step in flatten([piece]):
                    if isinstance(step, Write):
                        self.written[step.target].add(step.value)
                    elif isinstance(step, Raise):
                        self.raised.add(step.event)
                    elif isinstance(step, Await):
                        self.add_triggers(step.on)

    def hears(self, event: str, **data: Value) -> bool:
        """Whether a trigger lets the event through if it has this data, whatever else it has."""
        return any(all(data.get(key, value) == value for key, value in each.data) for each in self.heard.get(event, ()))

    def states_awaited(self, var: Var) -> list[set[object]]:
        """Each set of states that a trigger names together."""
        named: list[set[object]] = []
        for trigger in self.watched.get(var, ()):
            if isinstance(trigger, Change):
                named += ({each.data for each in side} for side in (trigger.source, trigger.target))
            else:
                tests = (each for each in walk(trigger.condition) if isinstance(each, Compare) and each.left == var)
                named += ({each.right.data} for each in tests if isinstance(each.right, Value))
        return named

    def fitting(self, pattern: str, beside: str, *, acting: bool = False) -> list[str]:
        """The entities that some rule names, and that the stand-in `beside` may be if it matches the pattern.

        With `acting`, only those that a rule writes or watches.
        """
        matches = re.compile(pattern, re.DOTALL).fullmatch

        def fits(entity: str) -> bool:
            if is_stand_in(entity):
                return may_overlap(entity, beside) and bool(matches(entity) or domain_of(entity) == domain_of(beside))
            return bool(matches(entity))

        return [each for each, acts in self._entities.items() if (acts or not acting) and fits(each)]

    def is_observed(self, entity: str) -> bool:
        return entity in self._observed

    def is_written(self, entity: str) -> bool:
        return entity in self._written

    @cached_property
    def _written(self) -> set[str]:
        return {var.owner for var in self.written}

    @cached_property
    def _observed(self) -> set[str]:
        return {var.owner for var in self.read}

    @cached_property
    def _entities(self) -> dict[str, bool]:
        """Each entity, and whether a rule writes or watches it. The Thing of a command by hand is no entity."""
        acting = {var.owner for var in (*self.written, *self.watched)}
        owners = sorted({var.owner for var in (*self.read, *self.written) if var.scope == "thing"})
        return {each: each in acting for each in owners if "." in each and " " not in domain_of(each)}
