"""What is known at one point of a run: its variables, the triggers that can have started it, and how it can end."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.home.ages import Ages
from workbench.ir.lower.home.claims import ClaimTable
from workbench.ir.lower.home.entities import MOMENTARY, Entities
from workbench.ir.lower.home.inertness import Inertness
from workbench.ir.lower.home.intermediate_steps import If, Later, Piece, Pieces, branch, core_steps, is_set
from workbench.ir.lower.home.links import Links
from workbench.ir.lower.home.literals import STATE, Malformed, domain_of, is_literal, json_object, state_of
from workbench.ir.lower.home.pruning import pruned
from workbench.ir.lower.home.readings import GLOBALS, Readings
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    UNSURE,
    ClockText,
    LinearSum,
    MinuteOfHour,
    Moment,
    Reading,
    StateObject,
    Symbol,
    cases,
    choice,
    simplified,
    with_tests,
)
from workbench.ir.lower.home.templates import Rendered, render
from workbench.model.events import CALENDAR, TIMED_OUT, TRIGGER_ID, Change, Trigger, event_data, is_run_local
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Value, Var, constant, variables_in
from workbench.model.footprints import machine_steps, targets_in, triggers_of
from workbench.model.project import Project
from workbench.model.rules import Gap, Rule
from workbench.model.steps import Invoke, Step, Stop, Write

EVERYTHING = "*"  # Among the entities that a run has changed, it stands for a wait or an unknown target.
RAISED_BY = "raised by"  # Among the data of an event that tells of a run or call, the id of the rule.
MAX_STEPS = 20_000  # Of one automation, with its scripts, scenes and repeats written out.


class World:
    """What the expansions of all rules share."""

    def __init__(self, project: Project, sequence: "Callable[[Sequence[Step], Frame], list[Piece]]") -> None:
        self.sequence = sequence
        self.scripts = {script.id: script for script in project.home.scripts}
        self.automations = {rule.entity: rule for rule in reversed(project.rules) if rule.entity}
        self.is_imported = bool(self.automations)
        self.entities = Entities(project)
        self.readings = Readings(self.entities)
        self.links = Links()
        self.claims = ClaimTable()
        by_machines = (var for machine in project.machines for var in targets_in(machine_steps(machine)))
        self.affected = {
            var.owner for var in (*by_machines, *(each.target for each in project.effects))
        }  # Beside rules.
        self.ages = Ages()
        causes = (each.cause for each in project.effects)
        self.causes = {(each.thing, each.command) for each in causes if isinstance(each, Invoke)}
        self._inert = Inertness(
            self.scripts, self.causes, repr([triggers_of(each) for each in project.authored]), self.entities
        )
        self.spared: set[str] = set()  # The automations that a call switches off without stopping their runs.
        self.perhaps_woken: set[str] = set()  # Those that start switched off, and that an unknown target may reach.
        self.units: dict[str, Unit] = {}
        self.helpers: list[Callable[[], list[Rule]]] = []  # Each is called after the second pass of its rule.
        self.serials = count(1)
        self.commanded: dict[str, dict[str, None]] = defaultdict(dict)  # The services that are called, by entity.
        self.reports: dict[str, dict[Value, None]] = defaultdict(dict)  # The states that a device is sent towards.
        self.durations: dict[str, dict[Value, None]] = defaultdict(dict)  # Those that a timer is started with.
        self.crossings: dict[str, set[str]] = defaultdict(set)  # The zones that triggers name, by who moves.
        self.reporting: set[str] = set()  # Patterns for the entities that an action leaves to report a state.
        self.guessed: set[Var] = set()  # Those that a passive rule writes, although it knows only some of their causes.
        self.skipping: set[Var] = set()  # The levels of the lights and fans that one run commands twice in a row.
        self.aftermaths: dict[tuple[str, str], None] = {}  # The actions and entities whose aftermath is heard.
        self.moments: dict[tuple[str, str], set[int]] = defaultdict(set)  # The offsets from each, by event and name.
        # For each call of a script, the rule that makes it, or None if it can meet another call by that rule.
        self.callers: dict[str, list[str | None]] = defaultdict(list)
        self.cancellations: dict[str, list[Piece]] = defaultdict(list)  # What ends the started runs of each script.
        self.snapshots: dict[str, list[dict[str, Symbol]]] = defaultdict(list)  # The data that creates each scene.
        for each in self.entities.calls:
            with suppress(Malformed):
                if each.action == "scene.create" and is_literal(data := json_object(each.data)):
                    self.snapshots[f"scene.{data.get('scene_id')}"].append(data)

    def is_inert(self, script: Rule) -> bool:
        """Whether a call of the script can be left out.

        A template that fails in it would end its caller's run, which only a property can tell.
        """
        return script.id in self._inert and not script.entity and not self.entities.follows_failures

    def may_report(self, var: Var) -> bool:
        """Whether it is a state that may change after an action which does not set it."""
        return var.name == STATE and any(re.fullmatch(each, var.owner) for each in self.reporting)

    def finished(self, pieces: Pieces) -> tuple[Step, ...]:
        """The second pass over the steps of a whole rule."""
        return pruned(core_steps(pieces), self.causes)


@dataclass(eq=False)
class StartedScript:
    """One start of a script that its caller does not wait for."""

    name: str
    position: int  # How many entities the caller had acted on by then.
    pieces: Pieces = ()
    gives_way: bool = False  # It has a call at which its caller can go on.
    is_overtaken: bool = False  # The caller then stops it, or sets otherwise what it sets.


@dataclass(eq=False)
class Unit:
    """One rule that is being made: an automation, or a script that starts itself again."""

    rule: Rule
    author: Rule
    cleanups: list[Piece] = field(default_factory=list)  # What has to be undone when its runs are cancelled.
    changed: list[str] = field(default_factory=list)  # The entities that it has acted on so far.
    settled: int = 0  # How many of those it had acted on when it last waited for certain.
    gaps: list[Gap] = field(default_factory=list)
    unknowns: list[Gap] = field(default_factory=list)
    relays: dict[str, str] = field(default_factory=dict)  # The event for each script that starts itself again.
    starts: list[StartedScript] = field(default_factory=list)
    # The template entities that the unknown calls around the present step may reach, each with how it is called.
    offered: frozenset[tuple[str, str]] = frozenset()
    waits: int = 0
    steps: int = 0
    hears_runs: bool = False  # It listens for the runs or calls of other rules.

    def telling(self, event: Piece, world: World) -> list[Piece]:
        """The event that tells of a run, for the second pass.

        Whether a listener is still running when it hears of it is not known.
        """
        is_mutual = self.hears_runs and any(each.hears_runs and each is not self for each in world.units.values())
        return branch(Unknown(f"who hears that {self.author.title} runs") if is_mutual else TRUE, [event])

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise Malformed(f"with its scripts and scenes it has more than the limit of {MAX_STEPS:,} steps")


class TriggerSource(NamedTuple):
    """Core triggers that tell a run the same. `facts` is its variable `trigger`."""

    triggers: list[Trigger]
    facts: dict[str, Symbol]
    guard: Expr = TRUE
    further: Callable[[], list[Trigger]] = list  # Those on other rules' entities, for the second pass.
    id: str = ""


class Point:
    """A place in a run, at which values can still be saved in locals when they turn out to be needed later."""

    def __init__(self, position: int, is_lost: bool = False) -> None:
        self.position = position
        self.is_lost = is_lost  # No step runs there: it is the moment at which a queued run was triggered.
        self.saved: dict[Expr, Var] = {}
        self.pieces: list[Piece] = []
        self.triggers: dict[tuple[str, ...], Binding] = {}  # The variable `trigger`, by the ids that it may have.

    @property
    def piece(self) -> Later:
        return Later(lambda: self.pieces, self.pieces)


class Binding(NamedTuple):
    value: Symbol
    point: Point


class Level:
    """Something that a run is inside: the automation itself, a script, or a parallel branch."""

    def __init__(self, outer: "Level | None" = None) -> None:
        self.outer = outer

    def leave(self, target: "Level") -> list[Piece]:
        """The pieces that end all levels from this one out to the target."""
        return [Stop()]

    def without_blocks(self) -> "Level | None":
        """Of a level that passes over errors: the innermost such one that is a call, and not a block."""
        return self

    def interruption(self) -> tuple[Trigger, Expr] | None:
        """What wakes the level's waits when others cut it short, and the test that tells.

        For the second pass; None if nothing can.
        """
        return None


@dataclass
class Frame:
    world: World
    unit: Unit
    level: Level
    script: Level  # What `stop` ends.
    bottom: Level  # What an error ends.
    cleanups: list[Piece]
    variables: dict[str, Binding] = field(default_factory=dict)
    sources: list[TriggerSource] = field(default_factory=list)
    start: Point | None = None
    is_open: bool = False  # The caller may have given variables that are not known.
    implied: bool = False  # These steps are not in the text of the rule itself.
    stack: tuple[str, ...] = ()  # The scripts that are being written out, outermost first.
    detached: int = 0  # How many of them do not wait for these steps.
    started: StartedScript | None = None  # The innermost of them that was only started.
    can_overlap: bool = False  # Several runs can be at these steps at once.
    refused: Level | None = None  # What a call that is refused ends, if a caller goes on after such an error.
    is_tolerant: bool = False  # The call that is being read goes on after one.
    has_read: bool = False
    switched: Collection[str] = ()  # The entities whose change of state may have started the run just now.

    @property
    def entities(self) -> Entities:
        return self.world.entities

    def reading(self, var: Var) -> Symbol:
        self.has_read = True
        if domain_of(var.owner) == "event" and var.name != STATE and self.sources and not self.unit.changed:
            # Until the run waits or acts, the attributes of the entity that started it are the data of its event.
            names = {getattr(each, "name", "") for source in self.sources for each in source.triggers}
            var = event_data(var.name) if names == {var.owner} else var
        return self.world.readings.after(var, self.unit.changed[self.unit.settled :], self.switched)

    def is_older(self, age: Var, seconds: Fraction | None) -> Expr:
        entity, world = age.owner, self.world
        if age.name == "last_triggered":
            return (
                world.ages.has_not_run(entity, seconds)
                if entity in world.automations or entity in world.scripts
                else UNSURE
            )
        is_followed = seconds and world.readings.is_stored(state_of(entity)) and domain_of(entity) not in MOMENTARY
        return (
            self.given_trigger(entity, seconds, world.ages.is_unchanged(entity, seconds))
            if seconds and is_followed
            else UNSURE
        )

    def given_trigger(self, entity: str, seconds: Fraction, has_lasted: Expr) -> Expr:
        """The test that the entity's state has lasted that long. A trigger on that state may have just told."""
        if not self.start or self.unit.changed or not self.sources:
            return has_lasted
        arms = []
        for source in self.sources:
            own = (each for each in source.triggers if isinstance(each, Change) and each.variable == state_of(entity))
            holds = [each.hold for each in own if not each.whole]
            hold = holds[0] if len(holds) == len(source.triggers) and len(set(holds)) == 1 else None
            outcome = has_lasted if hold is None else TRUE if hold >= seconds else FALSE
            arms.append((Compare("==", TRIGGER_ID, constant(source.id)), outcome))
        return arms[0][1] if len({outcome for _, outcome in arms}) == 1 else choice(arms)

    def render(self, data: Any, *, parse: bool = True) -> Rendered:
        return render(data, self, parse=parse)

    def local(self, name: str) -> Var:
        return Var("local", "", f"{name} {next(self.world.serials)}")

    def point(self) -> Point:
        return Point(len(self.unit.changed))

    def bind(self, name: str, value: Symbol, point: Point) -> None:
        self.variables[name] = Binding(with_tests(value, lambda test: test, lambda leaf: _as_of(leaf, point)), point)

    def forget(self, names: Iterable[str]) -> None:
        self.variables |= dict.fromkeys(names, Binding(OPAQUE, self.point()))

    def variable(self, name: str) -> Symbol:
        if name in self.variables:
            return self.recalled(*self.variables[name])
        if name == "trigger" and self.start:
            if (ids := tuple(each.id for each in self.sources)) not in self.start.triggers:
                arms = [(Compare("==", TRIGGER_ID, constant(each.id)), each.facts["trigger"]) for each in self.sources]
                self.bind(name, cases(arms), self.start)
                self.start.triggers[ids] = self.variables.pop(name)
            return self.recalled(*self.start.triggers[ids])
        return GLOBALS.get(name, OPAQUE if self.is_open else UNDEFINED)

    def recalled(self, symbol: Symbol, point: Point | None) -> Symbol:
        """The value that the symbol had at the point. What may have changed since is read from a local."""
        if point is None or not (changed := set(self.unit.changed[point.position :])):
            return symbol

        def is_stale(var: Var) -> bool:
            is_fixed = var.scope == "local" or (is_run_local(var) and var != TIMED_OUT)
            return not is_fixed and (EVERYTHING in changed or var.owner in changed)

        def test(condition: Expr) -> Expr:
            if not any(map(is_stale, variables_in(condition))):
                return condition
            return (
                Unknown("a test as it was when the run was queued")
                if point.is_lost
                else is_set(self._saved(condition, point))
            )

        def leaf(part: Symbol) -> Symbol:
            read = [part.var] if isinstance(part, Reading) else [var for var, _ in getattr(part, "terms", ())]
            if isinstance(part, Moment | ClockText | MinuteOfHour):
                return OPAQUE if EVERYTHING in changed else part
            if not any(map(is_stale, read)):
                return part
            if point.is_lost or any(var in CALENDAR for var in read):
                return OPAQUE
            if isinstance(part, LinearSum):
                return replace(part, terms=tuple((self._saved(var, point), weight) for var, weight in part.terms))
            return replace(part, var=self._saved(part.var, point))

        return with_tests(symbol, test, leaf)

    def _saved(self, expression: Expr, point: Point) -> Var:
        if expression not in point.saved:
            local = point.saved[expression] = self.local("saved")
            is_value = isinstance(expression, Var)
            point.pieces.append(
                Write(local, expression) if is_value else If(expression, [Write(local, TRUE)], [Write(local, FALSE)])
            )
        return point.saved[expression]

    def sources_if(self, test: Expr) -> list[TriggerSource]:
        """The run's trigger sources with which the test can hold."""
        if len(self.sources) < 2 or TRIGGER_ID not in variables_in(test):
            return self.sources
        return [each for each in self.sources if given_source(test, each) != FALSE] or self.sources

    def unless_failed(self, failure: Expr, target: Level | None = None) -> Pieces:
        """Ends the run with an error if the test holds."""
        return branch(failure, self.level.leave(target or self.bottom)) if failure != FALSE else []

    def is_explained(self, gap: Gap) -> bool:
        """Whether the user has said what the call does, or accepted it. If not, it is listed as unknown."""
        accepted = (each for each in self.unit.author.gaps if each.accepted and each.command == gap.command)
        if (gap.thing, gap.command) in self.world.causes or any(each.thing in (gap.thing, "") for each in accepted):
            return True
        self.unit.unknowns.append(gap)
        return False


def given_source(test: Expr, source: TriggerSource) -> Expr:
    """The test in a run that the source has started."""

    def decided(atom: Expr) -> Expr:
        if isinstance(atom, Compare) and atom.operator == "==" and atom.left == TRIGGER_ID:
            return TRUE if atom.right == constant(source.id) else FALSE
        return atom

    return simplified(test, decided)


def _as_of(leaf: Symbol, point: Point) -> Symbol:
    return replace(leaf, point=point) if isinstance(leaf, StateObject) and leaf.point is None else leaf
