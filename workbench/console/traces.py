"""The console's paths as the traces that the stepper opens."""

from workbench.model.expressions import Value, Var
from workbench.model.traces import Move, Scenario, Trace, TraceStep
from workbench.workers.console_results import Visit


def trace_of(path: tuple[Visit, ...], ending: str = "") -> Trace:
    return Trace(Scenario(), tuple(map(_step, path)), ending=ending)


def _step(visit: Visit) -> TraceStep:
    first = visit.parent is None
    return TraceStep(
        move=None if first else Move("fire"),
        text="Start" if first else visit.rule,
        changes=((Var("hidden", "", "term"), Value("text", visit.term)),),
        constraints=(visit.symbolic_term, *visit.constraints) if visit.symbolic_term else (),
    )
