"""The dependency graph of the transition system: what each action wakes, after how long, and what it touches."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from heapq import heappop, heappush
from typing import Literal, NamedTuple, TypeAlias

from workbench.ir.commands import Command
from workbench.ir.footprint import Footprint
from workbench.ir.observations import (
    Demands,
    Pushed,
    Reported,
    Requested,
    RunChanged,
    TimerExpired,
    TimerStarted,
    Woken,
)
from workbench.ir.tasks import Stimulus, Timer
from workbench.model.events import At, Every
from workbench.model.expressions import Number, Var
from workbench.model.graphs import cycles_among
from workbench.model.plain import Observation
from workbench.model.refs import Ref

# The first four are tasks. A `machine` stands for all its transitions, and a `tick` for a moment of the calendar.
ActionKind: TypeAlias = Literal["start", "resume", "lazy", "summary", "machine", "expiry", "stimulus", "tick"]
# A variable, or the subject of an observation.
Key: TypeAlias = Hashable


class Link(NamedTuple):
    """One action can set off another: in the same instant, after a delay, or with None after an unknown time."""

    target: str
    delay: Fraction | int | None
    cause: Var | str = ""
    demands: Demands = ()


class Action:
    """A node of the dependency graph: a task, a root or a machine, with its command."""

    def __init__(
        self,
        name: str,
        kind: ActionKind,
        command: Command,
        rule: str = "",
        *,
        flag: Var | None = None,
        timer: Timer | None = None,
        stimulus: Stimulus | None = None,
        moment: At | Every | None = None,
    ) -> None:
        self.name = name
        self.kind = kind
        self.command = command
        self.rule = rule
        self.flag = flag
        self.timer = timer
        self.stimulus = stimulus
        self.moment = moment
        footprint = Footprint.of([command])
        self.read = footprint.read
        self.size = len(footprint.conditions) + len(footprint.observations)  # Roughly, of its code.
        self.provides: set[Key] = {*footprint.written, *map(key_of, footprint.observations)}
        self.requests: dict[Var, list[Requested | Pushed]] = defaultdict(list)
        self.reports: list[Reported] = []
        self.links: list[Link] = []
        requests: dict[Requested | Pushed, None] = {}
        for each in footprint.observations:
            if isinstance(each, Woken):
                self.links.append(Link(each.task, 0, each.cause, each.demands))
            elif isinstance(each, TimerStarted):
                self.links.append(Link(each.timer, each.seconds, each.cause, each.demands))
            elif isinstance(each, Requested | Pushed):
                requests[each] = None
            elif isinstance(each, Reported):
                self.reports.append(each)
        for request in requests:
            self.requests[request.target].append(request)
        if kind != "stimulus":  # Two equal links of a stimulus are two triggers that it meets.
            self.links = list(dict.fromkeys(self.links))

    @property
    def is_root(self) -> bool:
        """Whether it can begin an instant."""
        return self.flag is None

    @property
    def is_shared_timer(self) -> bool:
        return bool(self.timer and self.timer.is_shared)

    @cached_property
    def party(self) -> Ref | None:
        """The rule or machine in whose name it writes."""
        return next((each[0].party for each in self.requests.values()), None)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


def key_of(observation: Observation) -> Key:
    match observation:
        case Woken(name) | TimerStarted(name):
            return "starts", name
        case Requested(target=target) | Pushed(target=target):
            return "requests", target
        case RunChanged(rule):
            return "runs", rule
        case TimerExpired(name):
            return "expires", name
    return None


class DependencyGraph:
    def __init__(self, actions: Iterable[Action]) -> None:
        self.actions = {each.name: each for each in actions}
        self.position = {each: at for at, each in enumerate(self.actions.values())}
        self.providers: dict[Key, list[Action]] = defaultdict(list)
        self.by_rule: dict[str, list[Action]] = defaultdict(list)
        self._targets: dict[Action, list[tuple[Action, Number | None]]] = {}
        for action in self.actions.values():
            for key in action.provides:
                self.providers[key].append(action)
            if action.rule:
                self.by_rule[action.rule].append(action)

    def link(self, source: Action, link: Link) -> None:
        source.links.append(link)
        self._targets.pop(source, None)
        if (key := ("starts", link.target)) not in source.provides:
            source.provides.add(key)
            self.providers[key].append(source)

    def in_order(self, actions: Iterable[Action]) -> tuple[Action, ...]:
        """Each of them once, in the order of the project."""
        return tuple(sorted(set(actions), key=self.position.__getitem__))

    def successors(self, action: Action) -> Iterator[Action]:
        return (self.actions[link.target] for link in action.links)

    def predecessors(self, action: Action) -> list[Action]:
        return self.providers.get(("starts", action.name), [])

    def causes_of(self, action: Action) -> set[Var | str]:
        """The variables and events that set the action off. An empty text stands for time."""
        return {link.cause for each in self.predecessors(action) for link in each.links if link.target == action.name}

    def downstream(self, actions: Iterable[Action], at_once: bool = False) -> dict[Action, None]:
        """Those actions and all that they can set off, or with `at_once` all within the same instant."""
        reached = dict.fromkeys(actions)
        pending = list(reached)
        for action in pending:
            for target, delay in self.onward(action):
                if target not in reached and not (at_once and delay != 0):
                    reached[target] = None
                    pending.append(target)
        return reached

    def reached_before(self, end: Number | float, starts: Iterable[tuple[Action, Number]]) -> set[Action]:
        """What can run before the end, if those actions run at those times."""
        reached: set[Action] = set()
        queue = sorted((time, each.name) for each, time in starts if time < end)
        while queue:
            time, name = heappop(queue)
            if (action := self.actions[name]) not in reached:
                reached.add(action)
                for target, delay in self.onward(action):
                    if (later := time + delay if delay else time) < end and target not in reached:
                        heappush(queue, (later, target.name))
        return reached

    def upstream(self, actions: Iterable[Action]) -> dict[Action, None]:
        """Those actions and all that can set them off."""
        reached = dict.fromkeys(actions)
        pending = list(reached)
        for action in pending:
            for each in self.predecessors(action):
                if each not in reached:
                    reached[each] = None
                    pending.append(each)
        return reached

    def feedback(self, within: Iterable[Action]) -> list[list[Action]]:
        """The groups of actions that can set each other off."""
        return cycles_among(within, self.successors)

    def onward(self, action: Action) -> list[tuple[Action, Number | None]]:
        """The action's links without their causes, each once."""
        if action not in self._targets:
            self._targets[action] = list(
                dict.fromkeys((self.actions[each.target], each.delay) for each in action.links)
            )
        return self._targets[action]
