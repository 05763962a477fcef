"""Whether rules that feed each other can fire for ever once the outside world keeps still."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from workbench.engine.network import Network
from workbench.engine.search.algorithms.covering import ZoneNode
from workbench.engine.search.algorithms.cycles import FullGraph, Links, lead_in, route
from workbench.engine.search.algorithms.random_walks import walked_cycles
from workbench.engine.search.budget import Budget
from workbench.engine.search.states import SymbolicStep
from workbench.engine.search.witness import Witness
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.traces.replay import ConcreteRun
from workbench.engine.zones.domain import BoundsGrewError
from workbench.language.plurals import first_few
from workbench.language.printing import quote
from workbench.model.expressions import TRUE, Arithmetic, Expr, Var, variables_in
from workbench.model.plain import Drift, PlainStep, Vocabulary, flatten_plain
from workbench.model.project import Project
from workbench.model.report import Undecided
from workbench.model.steps import Branch, Write
from workbench.model.traces import Scenario
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import FindLoops, LoopAnswer, Suspect

_MOST_STATES = 50_000
_MOST_WIDER = 2_000
_WALK_AFTER = 1_000
_MOST_COUNTED = 2_000  # Before a counter that keeps growing is taken as any number.


def find_loops(job: FindLoops) -> list[LoopAnswer]:
    deadline = time.monotonic() + job.seconds
    return [_confirmed(suspect, min(deadline, time.monotonic() + job.seconds_each)) for suspect in job.suspects]


def _confirmed(suspect: Suspect, deadline: float) -> LoopAnswer:
    """Searches a suspect, and tests a loop against its wider form.

    The wider search can only clear the rules. Where it ends undecided, the first answer stands.
    """
    loop = _search_both_ways(suspect, deadline, _MOST_STATES)
    if loop.example and suspect.wider and _search_both_ways(suspect.wider, deadline, _MOST_WIDER) == LoopAnswer():
        return LoopAnswer()
    return loop


def _search_both_ways(suspect: Suspect, deadline: float, most_states: int) -> LoopAnswer:
    """Searches with the effects that push readings, and then without them.

    A pushed reading may also stay, which shows the loops of a rule that pushes one and changes something else.
    """
    loop = _examine(suspect, deadline, most_states)
    setting = tuple(each for each in suspect.project.effects if each.change == "sets")
    if loop != LoopAnswer() or setting == suspect.project.effects:
        return loop
    return _examine(replace(suspect, project=replace(suspect.project, effects=setting)), deadline, most_states)


def _examine(suspect: Suspect, deadline: float, most_states: int) -> LoopAnswer:
    still = not suspect.machines_move
    project = _timeless(suspect.project) if still else suspect.project
    known = Network(project, still_machines=still)
    outside = set(suspect.outside)
    if still:  # What has no initial value may be anything by the time that the rules start.
        outside |= {var for var in known.written if known.declaration(var).initial is None and var.scope != "state"}
    writes = (step for step in flatten_plain(known.steps) if isinstance(step, Write))
    counters = (
        {step.target for step in writes if isinstance(step.value, Arithmetic)} - outside - {*known.of_type("clock")}
    )
    if counters and still and _is_ranked(project, outside):
        return LoopAnswer()
    for loose in (set(), counters) if counters else (counters,):
        budget = Budget(deadline - time.monotonic(), most_states if loose == counters else _MOST_COUNTED)
        variables = tuple(replace(each, initial=None) if each.var in loose else each for each in project.variables)
        try:
            network = Network(replace(project, variables=variables), outside=outside | loose, still_machines=still)
            if loop := _search(network, budget, suspect.rules):
                return loop
        except WorkerError as error:
            if error.reason != "unsupported":
                raise
            budget.fall_short(error.reason, error.message)
        if budget.shortfall is None:
            return LoopAnswer()
        if budget.shortfall.reason == "unsupported":
            break
    assert budget.shortfall is not None
    rules = suspect.rules
    names = first_few([*map(quote, rules)], 4)
    message = f"It is not known whether {names} can fire for ever. {budget.shortfall.message}"
    return LoopAnswer(doubt=Undecided(budget.shortfall.reason, message, rules))


def _is_ranked(project: Project, outside: set[Var]) -> bool:
    """Whether tests keep the counters from going on for ever, which takes no counting."""
    from workbench.engine.interactions.loops import settles

    variables = tuple(replace(each, input=True) if each.var in outside else each for each in project.variables)
    return not project.machines and settles(replace(project, variables=variables))


def _timeless(project: Project) -> Project:
    """The project with its clocks as inputs, since no time passes in a loop."""
    variables = tuple(
        replace(each, type="number", input=True)
        if each.type == "clock" or (each.type == "parameter" and each.initial is None)
        else each
        for each in project.variables
    )
    assuming = Vocabulary(project).assuming
    rules = tuple(replace(rule, when=assuming(rule.when, rule.then)) for rule in project.rules)
    return replace(project, variables=variables, rules=rules, initially=TRUE)


def _search(network: Network, budget: Budget, rules: tuple[str, ...]) -> LoopAnswer | None:
    # A push that its own rule undoes can keep changing a reading between two thresholds.
    undoing = (step for each in network.rules if not _pushes_one_way(each.steps) for step in flatten_plain(each.steps))
    semantics = Semantics(network, True, [step.target for step in undoing if isinstance(step, Drift)])
    space = ZoneGraph(semantics, network.inputs, only_reaching=not network.of_type("clock"))
    # Folding ends sooner. Without clocks a false cycle is noticed, and only then is the exact graph needed.
    exact = bool(space.table.clocks)
    while True:
        try:
            return _first_loop(space, budget, exact, set(rules))
        except BoundsGrewError:
            budget.restart()
        except WorkerError:
            if exact:
                raise
            exact = True


def _first_loop(space: ZoneGraph, budget: Budget, exact: bool, rules: set[str]) -> LoopAnswer | None:
    graph = FullGraph(space, budget, lambda discrete: exact)
    clocks = {space.table.dimensions[slot] for slot in space.table.clocks}

    def is_unprompted(step: SymbolicStep) -> bool:
        command, waits = step.outcome.command, any(each in clocks for row in step.outcome.rows for each, _ in row.terms)
        return (command.fired[0].id in rules if command.kind == "rule" else command.fair) and not waits

    doubt: WorkerError | None = None
    for explored in _explored(space, graph, budget):
        space.domain.confirm()
        firings = {node: [link for link in links if is_unprompted(link[0])] for node, links in explored.items()}
        for part in sorted(graph.cycles(firings), key=lambda part: min(node.depth for node in part)):
            entry = min(part, key=lambda node: node.depth)
            if not (steps := _cycle(part, entry, with_machine=bool(space.network.layouts))):
                continue
            try:
                scenario = Witness(space, lead_in(entry) + steps, graph.lasting(entry, steps), entry.depth + 1).scenario
                ConcreteRun(space.table.semantics, scenario)
            except WorkerError as error:
                doubt = error
                continue
            fired = dict.fromkeys(ref for step in steps for ref in step.outcome.command.fired)
            return LoopAnswer(scenario if space.network.layouts else _started_late(scenario), tuple(fired))
    if doubt:
        raise doubt
    return None


def _explored(space: ZoneGraph, graph: FullGraph, budget: Budget) -> Iterator[Links]:
    """The graph as it grows, which gives the shortest examples, and once it has become large some deep runs."""
    walks = iter(()) if space.network.layouts else walked_cycles(space, budget)
    few = 2 * len(space.network.rules)  # The walks take longer than a search of so many states.
    for _ in graph.stages():
        yield graph.links
        if budget.states > _WALK_AFTER and (budget.states > few or budget.shortfall) and not graph.complete:
            yield from walks
        if budget.shortfall:
            return


def _cycle(part: Links, entry: ZoneNode, with_machine: bool) -> list[SymbolicStep]:
    """A cycle through the entry, with a rule in it and, if asked, a transition.

    One rule that keeps pushing a reading one way is no loop.
    """
    outcomes = {step.outcome for links in part.values() for step, _ in links}
    rules = {each for each in outcomes if each.command.kind == "rule"}
    if not rules:
        return []
    links = route(part, entry, lambda node: False, rules)
    first = links[-1][0].outcome.command
    if with_machine or _pushes_one_way(first.steps):
        others = outcomes - rules if with_machine else {each for each in rules if each.command is not first}
        if not others:
            return []
        links += route(part, links[-1][1], lambda node: False, others)
    return [step for step, _ in links + route(part, links[-1][1], lambda node: node is entry)]


def _pushes_one_way(steps: Sequence[PlainStep]) -> bool:
    """Whether they push a reading, and do not write it or push it back under the same tests of other variables."""
    moves: dict[tuple[Var, frozenset[tuple[Expr, bool]]], set[bool | None]] = defaultdict(set)

    def follow(steps: Sequence[PlainStep], tests: tuple[tuple[Expr, bool], ...]) -> None:
        for step in steps:
            if isinstance(step, Branch):
                follow(step.then, (*tests, (step.condition, True)))
                follow(step.otherwise, (*tests, (step.condition, False)))
            elif isinstance(step, Drift | Write):
                others = frozenset(each for each in tests if step.target not in variables_in(each[0]))
                moves[step.target, others].add(step.rises if isinstance(step, Drift) else None)

    follow(steps, ())
    return any(each != {None} for each in moves.values()) and all(len(each) == 1 for each in moves.values())


def _started_late(scenario: Scenario) -> Scenario:
    """Starts at the first firing, since some of the changes before it are those of other rules, not of inputs."""
    changes = list(takewhile(lambda move: move.kind == "input", scenario.moves))
    start = dict(scenario.start + tuple(binding for move in changes for binding in move.values))
    return Scenario(tuple(start.items()), scenario.moves[len(changes) :])
