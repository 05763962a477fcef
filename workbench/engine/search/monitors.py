"""The monitor of a wait: a flag that is raised when the wait begins, and a clock that measures it."""

from typing import Literal, NamedTuple

from workbench.engine.network import Network
from workbench.ir.commands import Command, unsupported
from workbench.ir.lower.rules import FAULT
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Var, all_of, any_of, negation, number, variables_in
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Variable
from workbench.model.steps import Write

PENDING = Var("state", "", "pending")
WAITED = Var("hidden", "", "time waited")
IS_PENDING = Compare("==", PENDING, TRUE)


class Wait(NamedTuple):
    """Which runs count against a wait.

    `fair`: those that are fair and let time go on, and those in which time stops. `stopping`: only the latter.
    `maximal`: all that go on for as long as a step is possible. `any`: also those that idle for ever.
    """

    runs: Literal["fair", "stopping", "maximal", "any"]
    pending: int  # The slot of the flag.
    keep: Expr  # It fails once the wait has ended.
    tick: Command | None = None  # The observer that shows that time has gone on.
    inputs_help: bool = False  # Time has not stopped if a change of an input can get it going.


def monitored(
    project: Project, claim: Property, late: Expr, pinned: Expr, clocked: bool
) -> tuple[Network, list[Command], Expr]:
    """The network, its observers, and the condition under which a search goes on. Its tests are the beginning of the
    wait, its end, `late` and `pinned`. The flag is raised at any moment at which the wait may begin.
    """
    begins, ends = (TRUE, claim.condition) if claim.kind == "eventually" else (claim.condition, claim.response)
    extra = [Variable(PENDING), *([Variable(WAITED, "clock")] if clocked else [])]
    network = Network(
        project, [begins, ends, late, pinned], extra, first_test=ends if claim.kind == "eventually" else TRUE
    )
    at_rest = negation(network.passing)
    begins, ends = (
        test if network.names_pseudo_state(written) else all_of([test, at_rest])
        for test, written in zip(network.tests, (begins, ends), strict=False)
    )
    # The state after a fault is kept, so that the search meets it and says so.
    network.tests[1] = ends = all_of([ends, Compare("==", FAULT, FALSE)])
    if not set(variables_in(ends)).isdisjoint(network.of_type("clock")):
        raise unsupported("What is waited for cannot test a clock; give a deadline with 'within'.")
    raising = [Write(PENDING, TRUE), *([Write(WAITED, number(0))] if clocked else [])]
    keep = any_of([negation(IS_PENDING), negation(ends)])
    if claim.kind == "eventually":
        network.start = Command("transition", network.start.guard, [*network.start.steps, *raising])
        return network, [], keep
    return network, [Command("observer", all_of([negation(IS_PENDING), begins, negation(ends)]), raising)], keep
