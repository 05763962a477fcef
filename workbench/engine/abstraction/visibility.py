"""Localization: a first cone leaves out the rules that only write what it reads, and lets that change at any time."""

from collections.abc import Container, Iterable

from workbench.engine.abstraction.graph import AbstractState
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.scheduling import oldest_first
from workbench.engine.abstraction.system import System
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action, Key
from workbench.model.expressions import Var

_MOST_ROUNDS = 6  # After so many refinements every variable is visible.


class InterferenceError(Exception):
    """A path has these volatile variables change by themselves, so the rules that write them must join the cone."""

    def __init__(self, variables: Iterable[Var]) -> None:
        self.variables = set(variables)


class Visibility:
    """The variables for which a cone takes in further writers. Unless it `is_partial`, those are all."""

    def __init__(self, system: System, is_partial: bool) -> None:
        self._system = system
        self._visible: set[Var] = set()
        self._rounds_left = _MOST_ROUNDS if is_partial else 0

    def hides(self, key: Key) -> bool:
        """Whether an action is left out if it provides no more than the key.

        Only a variable that may have any value as an instant begins can be let change at any time.
        """
        if not self._rounds_left:
            return False
        if not isinstance(key, Var):
            return isinstance(key, tuple) and key[0] == "requests"
        is_bound = key in self._system.symbols.transient or key.scope == "hidden" or key in self._system.clocks
        return not (is_bound or key in self._visible)

    def show(self, variables: Iterable[Var]) -> None:
        self._visible.update(variables)
        self._rounds_left -= 1

    def volatile_in(self, cone: Cone, pool: Container[Action]) -> list[Var]:
        """The variables of the cone that an action which was left out can change within an instant."""

        def interferes(action: Action) -> bool:
            return action in pool and action not in cone.actions and action.kind not in ("stimulus", "tick")

        hidden = (key for key in cone.needed if isinstance(key, Var) and self.hides(key))
        return [var for var in hidden if any(map(interferes, self._system.graph.providers.get(var, ())))]


def used_twice(model: AbstractModel, last: AbstractState) -> set[Var]:
    """The volatile variables that a path reads after an earlier step of the same instant has used them."""
    used: set[int] = set()
    found: set[int] = set()
    for state in last.path() if model.volatile_slots else ():
        used = set() if state.step.begins else used
        read = {slot for slot, _ in oldest_first(state.step.trail)} & model.volatile_slots
        found |= read & used
        used.update(read, state.case.changed)
    return {model.evaluator.encoder.variables[slot] for slot in found}
