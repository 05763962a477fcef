"""Whether rules that feed each other can fire for ever once the outside world keeps still."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, takewhile

from msgspec.structs import replace

from workbench.engine.linear import pin
from workbench.engine.network import Network
from workbench.engine.search.algorithms.covering import ZoneNode
from workbench.engine.search.algorithms.cycles import FullGraph, Link, Links, lead_in, route
from workbench.engine.search.algorithms.random_walks import walked_cycles
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.monitors import IS_PENDING, PENDING, WAITED
from workbench.engine.search.states import DiscreteState, SymbolicStep
from workbench.engine.search.witness import Witness
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.traces.replay import ConcreteRun
from workbench.engine.zones.domain import BoundsGrewError
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import Command, unsupported
from workbench.ir.tasks import Task
from workbench.language.plurals import first_few
from workbench.language.printing import quote, show_variable
from workbench.model.expressions import (
    TRUE,
    UNSET,
    Arithmetic,
    Compare,
    Expr,
    Var,
    all_of,
    any_of,
    conjuncts,
    negation,
    number,
    variables_in,
)
from workbench.model.footprints import targets_in
from workbench.model.plain import Drift, PlainStep, Vocabulary, flatten_plain, variables_of
from workbench.model.project import Project
from workbench.model.report import Undecided
from workbench.model.rules import Variable
from workbench.model.steps import Branch, Write
from workbench.model.traces import Bindings, Scenario
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import FindLoops, LoopAnswer, Suspect

_MOST_STATES = 50_000
_MOST_FOLLOWED = 10_000  # States, to get to a count at which a loop begins.
_WALK_AFTER = 1_000
_MOST_COUNTED = 2_000  # Before a counter that keeps growing is taken as any number.
_STOP_TIME = Command("observer", negation(IS_PENDING), [Write(PENDING, TRUE), Write(WAITED, number(0))])
_NO_TIME_PASSES = any_of([negation(IS_PENDING), Compare("<=", WAITED, number(0))])


def find_loops(job: FindLoops) -> list[LoopAnswer]:
    deadline = time.monotonic() + job.seconds
    return [_search_both_ways(each, min(deadline, time.monotonic() + job.seconds_each)) for each in job.suspects]


def _search_both_ways(suspect: Suspect, deadline: float) -> LoopAnswer:
    """Searches with the effects that push readings, and then without them.

    A pushed reading may also stay, which shows the loops of a rule that pushes one and changes something else.
    """
    loop = _examine(suspect, deadline)
    setting = tuple(each for each in suspect.project.effects if each.change == "sets")
    if loop != LoopAnswer() or setting == suspect.project.effects:
        return loop
    return _examine(replace(suspect, project=replace(suspect.project, effects=setting)), deadline)


def _examine(suspect: Suspect, deadline: float) -> LoopAnswer:
    still = suspect.is_still
    project = _timeless(suspect.project) if still else _starting_with(suspect.start, suspect.project)
    known = Network(project, still_machines=still)
    outside = set(suspect.outside)
    if still:  # What has no initial value may be anything by the time that the rules start.
        outside |= {var for var in known.written if known.declaration(var).initial is None and var.scope != "state"}
    clocks = known.of_type("clock")
    writes = (step for step in flatten_plain(known.steps) if isinstance(step, Write) and step.target.scope != "state")
    counters = {step.target for step in writes if isinstance(step.value, Arithmetic)}.difference(outside, clocks)
    extra = [Variable(PENDING), Variable(WAITED, "clock")] if clocks else []
    # A clock that no test reads is forgotten, and then each reset by a rule would pass for a change.
    reset = {var for rule in project.rules for var in targets_in(rule.then)}.intersection(clocks)
    tests = [Compare("==", each, number(0)) for each in (*sorted(reset), *[WAITED] * bool(clocks))]
    if counters and still and _is_ranked(project, outside):
        return LoopAnswer()
    for loose in (set(), counters) if counters else (counters,):
        budget = Budget(deadline - time.monotonic(), _MOST_STATES if loose == counters else _MOST_COUNTED)
        forgotten = () if suspect.is_whole else loose
        variables = tuple(replace(each, initial=None) if each.var in forgotten else each for each in project.variables)
        try:
            network = Network(
                replace(project, variables=variables), tests, extra, outside | loose, still_machines=still
            )
            if loop := _search(network, budget, suspect, loose):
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
    rules = suspect.rules or suspect.followers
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


def _starting_with(start: Bindings, project: Project) -> Project:
    declared = {each.var: each for each in project.variables}
    declared |= {
        var: replace(declared.get(var) or Variable(var), initial=value) for var, value in start if value != UNSET
    }
    return replace(project, variables=tuple(declared.values()))


def _search(network: Network, budget: Budget, suspect: Suspect, loose: set[Var]) -> LoopAnswer | None:
    # A push that its own rule undoes can keep changing a reading between two thresholds.
    undoing = (step for each in network.rules if not _pushes_one_way(each.steps) for step in flatten_plain(each.steps))
    semantics = Semantics(network, True, [step.target for step in undoing if isinstance(step, Drift)])
    is_timed = bool(network.of_type("clock"))
    space = ZoneGraph(semantics, network.inputs, [_STOP_TIME] * is_timed, only_reaching=not is_timed)
    # Folding ends sooner. Without clocks a false cycle is noticed, and only then is the exact graph needed.
    exact = is_timed
    while True:
        try:
            return _first_loop(space, budget, exact, suspect, loose)
        except BoundsGrewError:
            budget.restart()
        except WorkerError:
            if exact:
                raise
            exact = True


def _first_loop(space: ZoneGraph, budget: Budget, exact: bool, suspect: Suspect, loose: set[Var]) -> LoopAnswer | None:
    """With clocks, an observer may stop time at any moment, and only the cycles after that count."""
    network, roles = space.network, _Roles(space, suspect)
    flag = network.encoder.index(PENDING) if space.observers else None

    def is_timeless(discrete: DiscreteState) -> bool:
        return flag is None or discrete.store[flag] == "yes"

    keep = TRUE if flag is None else _NO_TIME_PASSES
    graph = FullGraph(space, budget, lambda each: exact and is_timeless(each), keep)
    counted = _CountedRuns(space, budget, keep, loose) if suspect.is_whole and loose else None
    doubt: WorkerError | None = None
    for explored in _explored(space, graph, budget):
        space.domain.confirm()
        firings = {
            node: [link for link in links if roles.takes_part(link[0].outcome.command)]
            for node, links in explored.items()
            if is_timeless(node.discrete)
        }
        for part in sorted(graph.cycles(firings), key=lambda part: min(node.depth for node in part)):
            entry = min(part, key=lambda node: node.depth)
            if roles.starves_a_task(part, explored) or not (steps := roles.cycle(part, entry)):
                continue
            # The writes that a whole suspect is without may need a round to settle.
            rounds = steps * (2 if suspect.is_whole and network.automations else 1)
            try:
                lasting = graph.lasting(entry, steps)
                witness = Witness(space, lead_in(entry) + rounds, lasting, entry.depth + 1)
                scenario = witness.scenario
                if counted:
                    start = counted.way_to(entry, lasting)
                    scenario = replace(start, moves=start.moves + scenario.moves[witness.cycle_start :])
                run = ConcreteRun(space.table.semantics, scenario)
            except WorkerError as error:
                doubt = error
                continue
            fired = dict.fromkeys(ref for step in steps for ref in step.outcome.command.fired)
            return LoopAnswer(_example(run.trace().scenario, suspect), tuple(fired))
    if doubt:
        raise doubt
    return None


class _CountedRuns:
    """The runs of a zone graph in which the `loose` counters change only as the project writes them."""

    def __init__(self, space: ZoneGraph, budget: Budget, keep: Expr, loose: set[Var]) -> None:
        self._space = space
        self._loose = loose
        counting = Budget(budget.seconds_left / 2, _MOST_FOLLOWED)
        self._graph = FullGraph(space, counting, lambda each: False, keep, self._successors)
        self._stages = self._graph.stages()

    def way_to(self, entry: ZoneNode, lasting: Zone) -> Scenario:
        """A run into the lasting part of a cycle's entry. Raises WorkerError if none is found."""
        for _ in chain([None], self._stages):
            for node in self._graph.links:
                if goal := self._inside(node, entry, lasting):
                    return Witness(self._space, lead_in(node), goal).scenario
        names = first_few(sorted(map(show_variable, self._loose)), 4)
        raise unsupported(f"They can for some values of {names}, but no run was seen to get there.")

    def _successors(self, discrete: DiscreteState, zone: Zone) -> Iterator[tuple[SymbolicStep, Zone]]:
        space = self._space
        for edge in space.edges(discrete):
            if not self._loosens(edge.outcome):
                yield from space.through(discrete, zone, edge.outcome)

    def _loosens(self, outcome: Outcome) -> bool:
        network, command = self._space.network, outcome.command
        if network.automations and (stimulus := network.automations.stimulus_of.get(command)):
            return stimulus.variable in self._loose
        return command.kind == "input" and not self._loose.isdisjoint(variables_of(command.steps))

    def _inside(self, node: ZoneNode, entry: ZoneNode, lasting: Zone) -> Zone | None:
        """The points of the node that the entry stands for. The entry may have amounts where the node has numbers."""
        space, pins = self._space, {}
        for slot, (ours, theirs) in enumerate(zip(node.discrete.store, entry.discrete.store, strict=True)):
            if ours != theirs:
                if not (ours and theirs and "x(" in theirs and "x(" not in ours):
                    return None
                if not (value := space.network.encoder.read(ours)).is_number:
                    return None
                pins[space.table.dimensions[slot]] = value.data
        goal = lasting.shared_with(entry.zone)
        if not (goal := goal and goal.within(space.domain.limits([pin(*each) for each in pins.items()]))):
            return None
        if pins:
            goal.free(space.domain.axes(pins))
        return goal.shared_with(node.zone)


class _Roles:
    """Which steps may be in a suspect's loop, and which have to be."""

    def __init__(self, space: ZoneGraph, suspect: Suspect) -> None:
        self._space = space
        self._suspect = suspect
        self._rules = set(suspect.rules)
        self._tasks: dict[Command, Task] = {}
        self._waits: dict[str, bool] = {}  # Whether the timer that ends with this event takes time.
        self._conditions: dict[str, Expr] = {}
        if sources := space.network.automations:
            self._tasks = {each.command: each for each in sources.automations.tasks if each.flag}
            self._waits = {each.expiry.event: each.takes_time for each in sources.automations.timers}
            for name, automation in sources.automations.each.items():
                tests = conjuncts(automation.flow.when)
                lasting = (
                    each
                    for each in tests
                    if all(var.owner != name and var.scope != "hidden" for var in variables_in(each))
                )
                self._conditions[name] = all_of(lasting)
        self.takes_part = cache(self._takes_part)

    def _takes_part(self, command: Command) -> bool:
        network = self._space.network
        if command.kind == "rule":
            return self._suspect.is_whole or command.fired[0].id in self._rules
        if command.kind != "transition" or network.is_up_to_the_world(command):
            return False
        if not command.fired and command.event in self._waits:
            return not self._waits[command.event]
        arrows = filter(None, map(network.transition, command.fired))
        is_prose = any(each.label and not each.events and each.after is None for each in arrows)
        return command.fair or (bool(command.fired) and not (is_prose or network.comes_from_outside(command.event)))

    def starves_a_task(self, part: Links, explored: Links) -> bool:
        """Whether an automation is woken all the way round, and never runs."""
        if not self._tasks:
            return False
        offered = ({step.outcome.command for step, _ in explored[node]} for node in part)
        taken = {step.outcome.command for links in part.values() for step, _ in links}
        return bool(set(self._tasks).intersection(*offered) - taken)

    def cycle(self, part: Links, entry: ZoneNode) -> list[SymbolicStep]:
        """A cycle through the entry, with one of the suspect's rules and one of its machines.

        One rule that keeps pushing a reading one way is no loop.
        """
        suspect, outcomes = self._suspect, {step.outcome for links in part.values() for step, _ in links}
        links: list[Link] = []

        def go_through(wanted: set[Outcome]) -> bool:
            links.extend(route(part, links[-1][1] if links else entry, lambda node: False, wanted) if wanted else ())
            return bool(wanted)

        firings = {step.outcome for node, found in part.items() for step, _ in found if self._fires(step, node)}
        if suspect.rules and not go_through(firings):
            return []
        if suspect.machines:
            if not go_through({each for each in outcomes if self._moves_a_machine(each.command)}):
                return []
        elif _pushes_one_way((first := links[-1][0].outcome.command).steps) and not go_through(
            {each for each in firings if each.command is not first}
        ):
            return []
        return [step for step, _ in links + route(part, links[-1][1], lambda node: node is entry)]

    def _fires(self, step: SymbolicStep, source: ZoneNode) -> bool:
        """Whether one of the suspect's rules fires or goes on. An automation whose condition fails does not."""
        command = step.outcome.command
        if task := self._tasks.get(command):
            if task.rule not in self._rules:
                return False
            return task.kind != "start" or bool(self._space.test(self._conditions[task.rule], source.discrete))
        return command.kind == "rule" and command.fired[0].id in self._rules

    def _moves_a_machine(self, command: Command) -> bool:
        """A raised event that no machine takes counts too."""
        is_lost = not command.fired and command.event not in self._waits
        return is_lost or any(ref.owner in self._suspect.machines for ref in command.fired)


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


def _example(scenario: Scenario, suspect: Suspect) -> Scenario:
    project = suspect.project
    scenario = replace(scenario, start=tuple(dict((*suspect.start, *scenario.start)).items()))
    if any(rule.is_automation for rule in project.rules):
        return replace(scenario, cast=tuple(rule.id for rule in project.rules))
    return scenario if project.machines and not suspect.is_still else _started_late(scenario)


def _started_late(scenario: Scenario) -> Scenario:
    """Starts at the first firing, since some of the changes before it are those of other rules, not of inputs."""
    changes = list(takewhile(lambda move: move.kind == "input", scenario.moves))
    start = dict(scenario.start + tuple(binding for move in changes for binding in move.values))
    return Scenario(tuple(start.items()), scenario.moves[len(changes) :])
