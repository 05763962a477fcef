"""The two kinds of run that never settle. In both, every rule that is woken gets its turn."""

from collections.abc import Callable, Iterable, Iterator

from workbench.engine.automations.cycles import Component, components
from workbench.engine.automations.exploration import Edge, Exploration, search
from workbench.engine.automations.stepper import rule_number

Lasso = tuple[list[Edge], list[Edge]]  # The way to a cycle, and the cycle.


def endless_wakings(openings: Iterable[Edge], exploration: Exploration) -> Lasso | None:
    """A cycle in which a rule is woken, and nothing comes from outside."""

    def wakes(edge: Edge) -> bool:
        return edge.node.budget == 0 and any(note[0] == "woke" for note in edge.outcome.report.notes)

    return _lasso(openings, exploration, wakes, lambda _: True)


def endless_repeat(openings: Iterable[Edge], exploration: Exploration, rule: int) -> Lasso | None:
    """A cycle within one instant, in which a run of the rule goes on and on. A repeat of unknown count does end."""

    def goes_on(move: str) -> bool:
        return move.startswith("resume") and rule_number(move) == rule

    reached = search(openings, exploration.successors, exploration.stepper, depth_first=True)
    rounds = (edge for edge in reached if any(map(goes_on, edge.outcome.report.urgent)))
    return _lasso(
        rounds, exploration, lambda edge: goes_on(edge.move), lambda edge: not edge.instant and not edge.outcome.unsure
    )


def _lasso(
    roots: Iterable[Edge], exploration: Exploration, counts: Callable[[Edge], bool], allowed: Callable[[Edge], bool]
) -> Lasso | None:
    def stops(component: Component) -> list[Edge]:
        telling = next((edge for edges in component.edges.values() for edge in edges if counts(edge)), None)
        fair = component.fair_stops(lambda edge: set(edge.outcome.report.urgent)) if telling else []
        return [telling, *fair[1:]] if telling and fair else []

    def successors(edge: Edge) -> Iterator[Edge]:
        return filter(allowed, exploration.successors(edge, _in_turn(edge)))

    for component in components(roots, successors, exploration.stepper, stops):
        if found := stops(component):
            return component.entry.path(), component.tour(found)
    return None


def _in_turn(edge: Edge) -> list[str]:
    """The move that has waited longest comes first, so that the first cycle to be found is likely to be fair."""

    def age(move: str) -> int:
        count, at = 0, edge
        while at.before and at.move != move and move in at.before.outcome.report.urgent:
            count, at = count + 1, at.before
        return count

    return sorted(edge.outcome.report.urgent, key=age, reverse=True)
