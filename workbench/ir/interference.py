"""The other rules that can run in the same instant as those of a search, although its roots do not set them off.

They are due at the same moment of the calendar, wait for a timer that goes back to the same outside event, or have been
enabled all along. By changing a variable between two tests, they can make a race possible.
"""

from collections.abc import Collection, Container, Iterable, Mapping
from functools import cache, cached_property

from workbench.ir.dependencies import Action, DependencyGraph, Key
from workbench.ir.lower.calendar import origin_of
from workbench.ir.time_stamps import TimeStamp, stamp_of, stamps_in
from workbench.model.expressions import Var

_MOST_TIMED = 800  # Actions of one cohort. Past that, any two are taken to meet.


class Interference:
    """Finds the rules that can interfere.

    `guessed` are the timers of unknown length, which may end together with any other of their cohort. The
    `unhurried` rules and machines may put off a step for as long as they like.
    """

    def __init__(self, graph: DependencyGraph, guessed: Container[Action], unhurried: Collection[Action]) -> None:
        self._graph = graph
        self._unhurried = unhurried
        self._guessed = guessed
        self._stamps = cache(self._stamps_from)
        self._is_tangled = cache(lambda cohort: len(graph.downstream(cohort)) > _MOST_TIMED)
        self._sources = cache(self._sources_of)

    def further_roots(
        self, roots: Collection[Action], pool: Container[Action], readers: Mapping[Key, Collection[Action]]
    ) -> list[Action]:
        """The roots from which an action outside the `pool` can provide a key in the instant of one of its readers."""
        timed = (each for each in roots if each.timer or each.moment)
        cohorts = {self._cohort_of(source) for each in timed for source in self._sources(each)}
        found: dict[Action, None] = {}
        for key, actions in readers.items() if cohorts else ():
            for writer in (
                each for each in self._graph.providers.get(key, ()) if each not in pool and each in self._timed
            ):
                for source in (each for each in self._sources(writer) if each not in found):
                    if (cohort := self._cohort_of(source)) in cohorts and self._can_meet(
                        cohort, source, writer, actions
                    ):
                        found[source] = None
        return [each for each in found if each not in roots]

    def roots_of_timers(self, roots: Collection[Action], cone: Collection[Action]) -> list[Action]:
        """The further roots from which a timer of the cone can end together with another of its deadlines.

        The `roots` lead to that timer too, but it may have been running before them.
        """
        given, timers = set(roots), [each for each in cone if each.timer]
        ticked = [each for root in roots if root.moment for each in self._graph.successors(root) if each in cone]
        found: dict[Action, None] = {}
        for timer in timers:
            others = [each for each in timers if not _are_of_one_run(timer, each)]
            rooted = [each for each in others if each in given]
            for source in (each for each in self._sources(timer) if each not in given and each not in found):
                due = [*others, *ticked] if source.moment else rooted
                if due and self._can_meet(self._cohort_of(source), source, timer, due):
                    found[source] = None
        return list(found)

    def enabled_all_along(self, readers: Mapping[Key, Collection[Action]]) -> list[Action]:
        """The unhurried ones that can provide a key in the instant of a reader which they have not set off."""
        found: dict[Action, None] = {}
        for key, actions in (each for each in readers.items() if isinstance(each[0], Var)):
            providers = [each for each in self._graph.providers.get(key, ()) if each in self._after_unhurried]
            for source in (each for each in self._graph.upstream(providers) if each in self._unhurried):
                own = self._graph.downstream([source], at_once=True)
                others = (each for each in actions if each is not source)
                causes = (cause for each in others for cause in (each, *self._graph.predecessors(each)))
                if not own.keys().isdisjoint(providers) and any(each not in own for each in causes):
                    found[source] = None
        return list(found)

    @cached_property
    def _after_unhurried(self) -> dict[Action, None]:
        return self._graph.downstream(self._unhurried, at_once=True)

    @cached_property
    def _timed(self) -> dict[Action, None]:
        """The actions that can run at a deadline."""
        deadlines = (each for each in self._graph.actions.values() if each.timer or each.moment or _waits(each))
        return self._graph.downstream(deadlines, at_once=True)

    def _can_meet(self, cohort: tuple[Action, ...], source: Action, writer: Action, readers: Iterable[Action]) -> bool:
        if self._is_tangled(cohort):
            return True
        ours = [stamp_of(writer.moment)] if writer.moment else self._stamps((source,)).get(writer, [])
        times = self._stamps(cohort)
        theirs = {stamp for reader in readers for stamp in times.get(reader, ())} if ours else ()
        return any(one.meets(other) for one in ours for other in theirs)

    def _sources_of(self, action: Action) -> list[Action]:
        """The beginnings of the cohorts that can lead to the action. A timer of unknown length begins one too."""
        return [
            each
            for each in self._graph.upstream([action])
            if each.kind in ("stimulus", "tick", "lazy", "machine") or (each.timer and each.timer.unknown)
        ]

    def _cohort_of(self, source: Action) -> tuple[Action, ...]:
        return self._ticks[origin_of(source.moment)] if source.moment else (source,)

    @cached_property
    def _ticks(self) -> dict[str, tuple[Action, ...]]:
        origins = {each: origin_of(each.moment) for each in self._graph.actions.values() if each.moment}
        return {origin: tuple(each for each in origins if origins[each] == origin) for origin in origins.values()}

    def _stamps_from(self, sources: tuple[Action, ...]) -> dict[Action, list[TimeStamp]]:
        guessed = [each for each in self._graph.downstream(sources) if each in self._guessed or _waits(each)]
        return stamps_in(self._graph, self._graph.position, sources, guessed)


def _waits(action: Action) -> bool:
    """Whether it is a machine with deadlines, of which the graph does not know the times."""
    return action.kind == "machine" and any(link.delay is None and link.target == action.name for link in action.links)


def _are_of_one_run(one: Action, other: Action) -> bool:
    """Whether one variable says which of the two timers is running, so that they never run together."""
    return bool(one.timer and other.timer and one.timer.control == other.timer.control and not one.timer.is_shared)
