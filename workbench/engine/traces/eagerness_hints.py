"""Points out a transition that a run could have taken and did not, since its author may have meant it to be eager."""

from typing import TYPE_CHECKING

from workbench.engine.network import Store
from workbench.ir.commands import Command
from workbench.model.expressions import TRUE, variables_in
from workbench.model.traces import Move

if TYPE_CHECKING:
    from workbench.engine.traces.replay import ConcreteRun

_LAZY = ("imitator", "uppaal")  # The authors of such models expect it.


def remark_on_laziness(run: "ConcreteRun", move: Move, after: Store) -> str:
    """A remark on a transition that could have been taken and was not.

    For a move that lets time pass while such a transition is enabled, or that takes its chance away from outside.
    """
    network = run.network
    if move.kind == "fire" and not network.comes_from_outside(move.event):
        return ""
    clocks = set(network.of_type("clock"))
    before, later = network.configurations(run.store), network.configurations(after)
    for configuration, following in zip(before, later, strict=True):
        for command in configuration.unprompted if configuration.layout.machine.imported_from not in _LAZY else ():
            transition = network.transition(command.fired[0]) if command.fired else None
            if (
                transition is None
                or transition.after
                or transition.label
                or transition.sync
                or transition.guard == TRUE
            ):
                continue
            test = Command("test", command.guard)
            if command in configuration.reactions(None) or not clocks.isdisjoint(variables_in(command.guard)):
                continue
            is_missed = move.delay > 0 or command not in following.unprompted or not run.cases(test, after)
            if is_missed and run.cases(test, run.store):
                arrow = f"{transition.source} → {', '.join(transition.targets) or transition.source}"
                return f", although {arrow} could be taken; only 'at once' before its guard would force that"
    return ""
