"""Whether rules that feed each other can fire for ever once the outside world keeps still."""

import time

from msgspec.structs import replace

from workbench.engine.runs.replay import Run
from workbench.engine.search.budget import Budget
from workbench.engine.search.graph import Graph, Links, lead_in, route
from workbench.engine.search.space import Hop, Space
from workbench.engine.search.witness import Witness
from workbench.engine.system.network import Network
from workbench.engine.system.semantics import Semantics
from workbench.language.printing import quote
from workbench.model.expressions import Arithmetic, Var
from workbench.model.plain import Drift, flatten_plain
from workbench.model.project import Project
from workbench.model.report import Undecided
from workbench.model.steps import Write
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import FindLoops, Loop

_MOST_STATES = 50_000
_MOST_COUNTED = 2_000  # Before a counter that keeps growing is taken as any number.


def find_loops(job: FindLoops) -> list[Loop]:
    deadline = time.monotonic() + job.seconds
    return [_examine(project, set(outside), deadline) for project, outside in job.groups]


def _examine(project: Project, outside: set[Var], deadline: float) -> Loop:
    # No time passes in a loop, so a clock is just another reading.
    as_numbers = (
        replace(each, type="number", input=True)
        if each.type == "clock" or (each.type == "parameter" and each.initial is None)
        else each
        for each in project.variables
    )
    project = replace(project, variables=tuple(as_numbers), initially=Project().initially)
    known = Network(project, still_machines=True)
    # What has no initial value may be anything by the time that the rules start.
    outside |= {var for var in known.written if known.declaration(var).initial is None and var.scope != "state"}
    counters = {
        step.target
        for step in flatten_plain(known.steps)
        if isinstance(step, Write) and isinstance(step.value, Arithmetic)
    }
    for loose in (outside, outside | counters) if counters - outside else (outside,):
        budget = Budget(deadline - time.monotonic(), _MOST_STATES if counters <= loose else _MOST_COUNTED)
        try:
            variables = tuple(
                replace(each, initial=None) if each.var in loose - outside else each for each in project.variables
            )
            if loop := _search(
                Network(replace(project, variables=variables), outside=loose, still_machines=True), budget
            ):
                return loop
        except WorkerError as error:
            if error.reason != "unsupported":
                raise
            budget.fall_short(error.reason, error.message)
        if budget.shortfall is None:
            return Loop()
    assert budget.shortfall is not None
    rules = tuple(rule.id for rule in project.rules)
    names = ", ".join(map(quote, rules[:4])) + (f" and {len(rules) - 4} more" if len(rules) > 4 else "")
    message = f"It is not known whether {names} can fire for ever. {budget.shortfall.message}"
    return Loop(doubt=Undecided(budget.shortfall.reason, message, rules))


def _search(network: Network, budget: Budget) -> Loop | None:
    semantics = Semantics(network, tell_copies_apart=True)
    space = Space(semantics, stored=network.inputs)
    graph = Graph(space, budget, lambda place: True)
    doubt: WorkerError | None = None
    for _ in graph.stages():
        firings = {
            node: [link for link in links if link[0].outcome.command.kind == "rule"]
            for node, links in graph.links.items()
        }
        for part in sorted(graph.cycles(firings), key=lambda part: min(node.depth for node in part)):
            if not (hops := _lasso(part)):
                continue
            try:
                entry = min(part, key=lambda node: node.depth)
                witness = Witness(space, lead_in(entry) + hops, graph.lasting(entry, hops), entry.depth + 1)
                Run(semantics, witness.scenario)
            except WorkerError as error:
                doubt = error
                continue
            return Loop(witness.scenario, tuple(dict.fromkeys(hop.outcome.command.fired[0].id for hop in hops)))
    if doubt:
        raise doubt
    return None


def _lasso(part: Links) -> list[Hop]:
    """A cycle through the nearest node. One rule that keeps pushing a reading the same way is no loop."""
    entry = here = min(part, key=lambda node: node.depth)
    outcomes = {hop.outcome for links in part.values() for hop, _ in links}
    cycle: list[Hop] = []
    while outcomes:
        links = route(part, here, lambda node: False, outcomes)
        cycle, here = cycle + [hop for hop, _ in links], links[-1][1]
        commands = {hop.outcome.command for hop in cycle}
        if len(commands) > 1 or not any(
            isinstance(step, Drift) for step in flatten_plain(cycle[0].outcome.command.steps)
        ):
            return cycle + [hop for hop, _ in route(part, here, lambda node: node is entry)]
        outcomes = {outcome for outcome in outcomes if outcome.command not in commands}
    return []
