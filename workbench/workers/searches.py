"""Questions about runs: searches, replays and simulation. Each carries only the part of the project that matters."""

from fractions import Fraction
from typing import ClassVar, Literal

from msgspec import Struct

from workbench.model.expressions import Var
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.report import PropertyResult, Undecided
from workbench.model.traces import Bindings, Scenario, Simulation, Trace
from workbench.workers.jobs import Job


class Prepare(Job[dict[str, str]], frozen=True):
    """Loads what later jobs will need, and answers with the versions of the engine's parts."""

    handler: ClassVar[str] = "workbench.engine.versions:prepare"

    modules: tuple[str, ...] = ()


class Decision(Struct, frozen=True):
    result: PropertyResult
    undecided: Undecided | None = None  # Why the search is not complete, if it is not.
    unknowns: tuple[str, ...] = ()  # The violation needs some outcome of these.


class Strategy(Struct, frozen=True):
    """How a search goes about it, which never turns one verdict into another. Tests compare the choices."""

    batches: Literal["when large", "always", "never"] = "when large"
    hull: bool = True  # Try the convex hull of each discrete state's zones first.
    splitting: bool = True  # Decide the independent parts of a property apart, and try small parts of the model first.
    witnesses: bool = True  # Without them, a search that meets its target ends undecided. That is enough for a proof.
    symmetry: bool = True  # Put machines that are alike in a standard order.
    merging: bool = True  # Join polyhedra whose union is convex.
    forgetting: bool = True  # Free the clocks that are set before they are next read.
    extrapolation: bool = True  # Free the clocks that are above their largest constant.


UNREDUCED = Strategy("never", splitting=False, symmetry=False, merging=False, forgetting=False, extrapolation=False)


class Decide(Job[Decision], frozen=True):
    handler: ClassVar[str] = "workbench.engine.search.properties:decide"

    project: Project
    claim: Property
    seconds: float
    fixed: tuple[tuple[str, Fraction], ...] = ()  # Values for parameters.
    strategy: Strategy = Strategy()
    only_timelocks: bool = False  # A wait fails only by runs in which time stops.
    inputs_help: bool = False  # Time has not stopped if a change of an input can get it going.


class Sweep(Job[list[PropertyResult]], frozen=True):
    """The job that checks many properties in one exploration. It gives a result for each that it settles."""

    handler: ClassVar[str] = "workbench.engine.search.batch.sweep:sweep"

    project: Project
    claims: tuple[Property, ...]
    seconds: float


class ProveByInduction(Job[bool], frozen=True):
    """The job that tries to prove an invariant by induction. For `never` and `always`. False says nothing."""

    handler: ClassVar[str] = "workbench.engine.abstraction.induction:prove"

    project: Project
    claim: Property


class LoopAnswer(Struct, frozen=True):
    """The result of a search for a loop. With neither an example nor a doubt, the rules settle."""

    example: Scenario | None = None
    cycle: tuple[Ref, ...] = ()  # The rules and transitions that fire for ever.
    doubt: Undecided | None = None


class Suspect(Struct, frozen=True):
    """Rules that may feed each other or machines, or machines that may go round by themselves."""

    project: Project
    outside: tuple[Var, ...]  # What the rest of the project may change.
    rules: tuple[str, ...]  # If any, one of these is in the loop. The others lead up to it, or outrank them.
    machines: tuple[str, ...] = ()  # If any, one of these is in the loop.
    followers: tuple[str, ...] = ()  # The rules that the machines set off.
    is_whole: bool = False  # It has all that can influence the loop, and any of that may take part.
    start: Bindings = ()  # For variables that have no first value.

    @property
    def is_still(self) -> bool:
        """Whether clocks and the states of machines count as inputs."""
        return not (self.machines or self.is_whole)


class FindLoops(Job[list[LoopAnswer]], frozen=True):
    handler: ClassVar[str] = "workbench.engine.search.loops:find_loops"

    suspects: list[Suspect]
    seconds: float
    seconds_each: float


class SearchMachines(Job[tuple[list[Finding], Undecided | None]], frozen=True):
    handler: ClassVar[str] = "workbench.engine.search.machine_findings:search_machines"

    project: Project
    seconds: float
    strategy: Strategy = Strategy()


class Illustrate(Job[Trace], frozen=True):
    """Replays a finding's example as far as it goes."""

    handler: ClassVar[str] = "workbench.engine.traces.replay:illustrate"

    project: Project
    scenario: Scenario
    repeats: bool = False  # The example ends in a cycle.


class Simulate(Job[Simulation], frozen=True):
    handler: ClassVar[str] = "workbench.engine.simulation:simulate"

    project: Project
    scenario: Scenario


class ListPaths(Job[list[Trace]], frozen=True):
    handler: ClassVar[str] = "workbench.engine.simulation:list_paths"

    project: Project
    scenario: Scenario
    depth: int
    limit: int


class WriteModule(Job[str], frozen=True):
    handler: ClassVar[str] = "workbench.engine.module_export.module:write_module"

    project: Project
