"""What the failed paths of one question say about the next model to search."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from workbench.engine.abstraction.graph import AbstractState
from workbench.engine.abstraction.model import Precision
from workbench.ir.dependencies import Action
from workbench.ir.time_stamps import ExactDeadline
from workbench.model.expressions import Var

if TYPE_CHECKING:
    from workbench.engine.abstraction.symbolic.witnesses import CubeWitness


class Lessons:
    def __init__(self, parameters: Iterable[Var]) -> None:
        self.tracked = set(parameters)  # These, and the variables that have broken replays.
        self.deadlines: tuple[ExactDeadline, ...] = ()  # Those that the solver's paths have got wrong.
        self.suspects: dict[Action, None] = {}  # The actions of the paths from any state that have failed.

    def learn_from_replay(self, precision: Precision, last: AbstractState, blamed: Iterable[Var]) -> None:
        self.tracked.update(var for var in blamed if var.scope != "state")
        if not precision.control:
            self.suspects.update((each.step.action, None) for each in last.path() if each.step.action)

    def learn_from_witness(self, precision: Precision, witness: "CubeWitness") -> None:
        """Takes a path of the solver that could not be followed. If its times were too coarse, that explains it."""
        if missed := witness.missed_deadlines():
            self.deadlines = tuple(dict.fromkeys((*self.deadlines, *missed)))
        elif not precision.control:
            self.suspects |= dict.fromkeys(witness.actions)

    def from_the_start(self, is_complete: bool) -> Precision:
        return Precision(True, frozenset(self.tracked), deadlines=self.deadlines, in_range=not is_complete)
