"""What a search for a reachable state looks for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from workbench.engine.search.algorithms.deadlock import Deadlocks
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.states import DiscreteState
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import Command
from workbench.model.expressions import FALSE, TRUE, Expr, Unknown, Var, all_of, negation, walk
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Write

_HAS_RUN = Var("state", "", "an automation has run")


class Part(NamedTuple):
    """The part of a zone that is in the target, and the way in which the target's condition holds there."""

    zone: Zone
    way: Outcome | None = None


class Target(NamedTuple):
    """The states that a search looks for.

    `parts` decides. A search in batches asks it only where a probe is enabled, or no step that is progress.
    """

    parts: Callable[[DiscreteState, Zone], list[Part]]
    probes: Sequence[Command] = ()
    is_progress: Callable[[Command], bool] | None = None


def condition_target(space: ZoneGraph, condition: Expr, passing_counts: bool) -> Target:
    """The target of a search for a condition.

    A machine that passes through a choice is in no state, so only a question about that choice looks there.
    """
    test = space.test_of(condition)

    def parts(state: DiscreteState, zone: Zone) -> list[Part]:
        ways = space.table.of(test, state.store)
        if not ways or space.network.fault(state.store):
            return []
        if not passing_counts and any(each.passing for each in state.configurations):
            return []
        return [Part(inside, way) for way in ways if (inside := zone.within(way.limits)) is not None]

    at_rest = TRUE if passing_counts else negation(space.network.passing)
    return Target(parts, [Command("test", all_of([condition, at_rest]))])


def with_runs_marked(project: Project) -> Project:
    """The project in which a run of an automation can be told from a waking that its condition turns away."""

    def marked(rule: Rule) -> Rule:
        is_doubted = project.doubts_unknowns and any(isinstance(node, Unknown) for node in walk(rule.when))
        return replace(rule, then=(Write(_HAS_RUN, FALSE if is_doubted else TRUE), *rule.then)) if rule.on else rule

    return replace(project, rules=tuple(map(marked, project.rules)))


def deadlock_target(space: ZoneGraph, budget: Budget, among: Expr = TRUE) -> Target:
    """The deadlocks in the states that meet a condition on discrete variables."""
    # Rules that keep firing beside a machine that cannot move must not hide its deadlock.
    kind = "transition" if space.network.layouts else "rule"

    network = space.network
    mark = network.encoder.index(_HAS_RUN) if _HAS_RUN in network.variables else None
    tasks = network.automations.automations.tasks if network.automations and mark is not None else ()
    starts = {task.command for task in tasks if task.kind == "start"}

    def is_progress(command: Command) -> bool:
        return bool(command.fired) and command.fired[0].kind == kind and command not in starts

    def counts(outcome: Outcome) -> bool:
        return is_progress(outcome.command) or (mark, "yes") in outcome.writes

    deadlocks = Deadlocks(space, budget, counts)

    def parts(state: DiscreteState, zone: Zone) -> list[Part]:
        finished = state.configurations and all(each.is_final for each in state.configurations)
        is_left_out = finished or (among != TRUE and not space.test(among, state))
        return [] if is_left_out else [Part(each) for each in deadlocks.parts(state, zone)]

    return Target(parts, (), is_progress)
