"""Monitors follow the observations of a run in variables of their own, and say when a fault has happened."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.ir.dependencies import Action, Key
from workbench.model.expressions import TRUE, Expr, Value, Var
from workbench.model.plain import Observation, PlainStep
from workbench.model.refs import Ref

# Why a fault that is not ruled out has no path: the effort ran out, or the path that was found cannot be followed.
Doubt: TypeAlias = Literal["undecided", "spurious"]


class Fault(NamedTuple):
    """A violation that a monitor reports.

    `manner` says what kind of fault it is, in the words of the monitor that found it.
    """

    parties: tuple[Ref, ...]
    variable: Var | None = None
    manner: str = ""
    is_per_variable: bool = False  # Otherwise a fault of the same parties on another variable is the same.

    @property
    def identity(self) -> tuple[frozenset[Ref], str, Var | None]:
        return frozenset(self.parties), self.manner, self.variable if self.is_per_variable else None


class Monitor:
    """The base class of monitors. It watches nothing itself."""

    def __init__(self) -> None:
        self.keys: set[Key] = set()  # The observations that it follows.
        self.transient: dict[Var, Value] = {}  # Its variables, with the values that they have as an instant begins.
        self.lasting: dict[Var, Value] = {}  # Those that keep their values, with their first ones.
        self.at_rest: list[PlainStep] = []  # What it does at the end of each instant.

    def follow(self, observation: Observation) -> Sequence[PlainStep]:
        return ()

    def stage(self, evaluator: Evaluator, case: Valuation) -> int:
        """How many of the things that lead up to a fault have happened. It only guides a search."""
        return 0

    def conditions(self) -> Iterable[Expr]:
        """The tests that `faults` makes."""
        return ()

    def faults(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> Iterator[tuple[Fault, Valuation]]:
        """Each fault that the action has brought about, with the part of the valuation in which it has."""
        return iter(())

    def violations(self) -> Mapping[Fault, Expr]:
        """Each fault as a test of the monitor's variables, if they can be put that way."""
        return {}

    def precondition(self) -> Expr:
        """A test that holds in each of the violations. If it never does, one proof serves them all."""
        return TRUE

    def endings(self) -> Iterable[Expr]:
        """The tests of the monitor's variables behind `ends_the_run`."""
        return ()

    def values(self, fault: Fault) -> tuple[Var, ...]:
        """The variables that hold the values which the fault is about."""
        return ()

    def ends_the_run(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> bool:
        """Whether something has happened for certain after which further faults are only its consequences."""
        return False
