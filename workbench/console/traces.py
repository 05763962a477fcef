"""The console's paths as the traces that the stepper opens."""

from workbench.console.printing import ending_text
from workbench.model.expressions import Value, Var
from workbench.model.traces import Move, Scenario, Trace, TraceStep
from workbench.workers.console_results import Searched, Visit

MAX_TRACES = 100


def trace_of(path: tuple[Visit, ...], ending: str = "") -> Trace:
    return Trace(Scenario(), tuple(map(_step, path)), ending=ending)


def traces_of(searched: Searched) -> list[Trace]:
    """A trace for each of the first solutions.

    Without any, it gives the first state alone, for the graph to hang from.
    """
    if not searched.solutions:
        return [trace_of((searched.visits[0],), ending_text(searched))] if searched.visits else []
    numbered = enumerate(searched.solutions[:MAX_TRACES], 1)
    return [trace_of(searched.path(each), f"Solution {number} (state {each.state}).") for number, each in numbered]


def _step(visit: Visit) -> TraceStep:
    first = visit.parent is None
    return TraceStep(
        move=None if first else Move("fire"),
        text="Start" if first else visit.rule,
        changes=((Var("hidden", "", "term"), Value("text", visit.term or visit.symbolic_term)),),
        constraints=(visit.symbolic_term, *visit.constraints) if visit.symbolic_term else (),
    )
