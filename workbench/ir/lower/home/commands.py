"""A command to one entity, with what other rules can see of it: the states on its way, and a timer's events."""

from collections.abc import Iterable

from msgspec.structs import replace

from workbench.ir.lower.home.actions import PASSING, PLAYBACK, TOGGLES, EntityCommand, changes, only_in
from workbench.ir.lower.home.entities import HELPER_DOMAINS
from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.intermediate_steps import Later, Piece
from workbench.ir.lower.home.literals import OFF, ON, STATE, UNAVAILABLE, domain_of, state_of
from workbench.model.expressions import NULL, Compare, Value, Var, all_of, constant, negation
from workbench.model.footprints import targets_in
from workbench.model.steps import Atomic, Branch, Raise, Step, Write, flatten

POSITION, TARGET_POSITION = "current_position", "target_position"
TIMER_UPDATED = "a timer is updated"  # Its attributes change, and its state does not.
ASKED_ON = "a television is asked to turn on"
TELEVISIONS = ("media_player", "remote")
TIMER_EVENTS = {"pause": "timer.paused", "cancel": "timer.cancelled", "finish": "timer.finished"}


def report_event(entity: str) -> str:
    """The event of a command to a device.

    It tells the rule that stands for the device which state it is sent towards.
    """
    return f"{entity} is commanded"


def duration_of(timer: str) -> Var:
    """The seconds that it was started with, or null for those that it is configured with."""
    return Var("state", timer, "seconds")


def perform(command: EntityCommand, world: World) -> list[Piece]:
    """Expands a command whose action is in the tables."""
    for each in _alternatives(command):
        world.commanded[command.entity][each.service] = None
    usual = [step for each in _alternatives(command) for step in changes(each)]
    return [Later(lambda: unless_unavailable(command, world), usual)]


def steps_of(command: EntityCommand, world: World) -> list[Step]:
    """A command as core steps, for the second pass."""
    entity = command.entity
    if command.action in TOGGLES:
        name, values, _, _ = TOGGLES[command.action]
        first, second = (_observable(each, world) for each in _alternatives(command))
        # One that a rule can tell from its end state is on its way there.
        values = values if _is_on_its_way(entity, "closed", world) else values[:1]
        return [only_in(state_of(entity, name), values, first, second)]
    return _observable(command, world)


def unless_unavailable(command: EntityCommand, world: World) -> list[Step]:
    """The command's steps, skipped for a device that is unavailable if any rule can tell."""
    entity, state, steps = command.entity, state_of(command.entity), steps_of(command, world)
    if steps and domain_of(entity) not in HELPER_DOMAINS and world.links.is_observed(entity):
        # It then has no attributes, so one that is still there shows that the call is not skipped.
        written = _written_by(steps)
        gone = [] if state in written else [Compare("==", each, NULL) for each in sorted(written & world.links.read)]
        return [Branch(negation(all_of((Compare("==", state, UNAVAILABLE), *gone))), tuple(steps), implied=True)]
    return steps


def _written_by(steps: Iterable[Step]) -> set[Var]:
    """The properties that they write."""
    return {var for var in targets_in(steps) if var.scope == "thing"}


def _alternatives(command: EntityCommand) -> list[EntityCommand]:
    services = TOGGLES[command.action][2:] if command.action in TOGGLES else [command.service]
    return [command._replace(action=f"{domain_of(command.action)}.{each}") for each in services]


def _observable(command: EntityCommand, world: World) -> list[Step]:
    entity, steps = command.entity, changes(command)
    if domain_of(entity) == "timer":
        return _on_timer(command, steps, world)
    if command.service == "turn_on" and domain_of(entity) in TELEVISIONS and ASKED_ON in world.links.heard:
        steps.append(Raise(ASKED_ON, (("entity_id", constant(entity)),)))
    if not world.links.is_observed(entity) and domain_of(entity) != "media_player":
        return steps
    steps = _on_device(steps, world)
    if command.action == "lock.open" and any("open" in each for each in world.links.states_awaited(state_of(entity))):
        return [*steps, Write(state_of(entity), constant("open"))]
    is_plain = not any(isinstance(each, Raise) for each in flatten(steps))
    return [Atomic(tuple(steps))] if len(_written_by(steps)) > 1 and is_plain else steps


def _on_device(steps: Iterable[Step], world: World) -> list[Step]:
    found: list[Step] = []
    for step in steps:
        match step:
            case Write(target, Value() as value) if domain_of(target.owner) == "media_player":
                found += _on_player(step, value, world)
            case Write(target, Value() as value) if target.name == STATE:
                found += _setting_out(step, value, world)
            case Write(target) if travels(target, world):
                found += _sent_to(step, world)
            case Branch(_, then, otherwise):
                arms = (tuple(_on_device(each, world)) for each in (then, otherwise))
                found.append(replace(step, then=next(arms), otherwise=next(arms)))
            case _:
                found.append(step)
    return found


def travels(var: Var, world: World) -> bool:
    """Whether it is the position of a cover or valve, and a trigger or a wait can tell when that gets there."""
    return var.name == POSITION and domain_of(var.owner) in ("cover", "valve") and var in world.links.watched


def journey_event(entity: str) -> str:
    """The event that tells the rule which stands for a cover or valve where to go."""
    return f"{entity} is sent to a position"


def _sent_to(write: Write, world: World) -> list[Step]:
    """Sends a cover or valve to a position.

    The target is written at once, so that two commands are seen to disagree.
    """
    entity = write.target.owner
    target = state_of(entity, TARGET_POSITION)
    world.links.written[target].add(write.value)
    return [Write(target, write.value), Raise(journey_event(entity), ((POSITION, target),))]


def _on_player(write: Write, wanted: Value, world: World) -> list[Step]:
    player, state = write.target.owner, state_of(write.target.owner)
    if write == Write(state, ON) and state in world.links.read:
        return [only_in(state, ("playing", "paused", "idle"), [], [write])]
    if write.target.name != PLAYBACK:
        return [write]
    wakes = wanted.data == "playing" and OFF in world.links.written.get(state, ())
    waking = [only_in(state, ["off"], [Write(state, ON)])] if wakes else []
    return [*waking, write, *([_told(player, wanted, world)] if state in world.links.read else [])]


def _is_on_its_way(entity: str, end: object, world: World) -> bool:
    """Whether a trigger tells the state on the way to this one from the state itself."""
    passing = PASSING.get(domain_of(entity), {}).get(str(end))
    return any(passing in each and end not in each for each in world.links.states_awaited(state_of(entity)))


def _setting_out(write: Write, wanted: Value, world: World) -> list[Step]:
    state = write.target
    ways = PASSING.get(domain_of(state.owner), {})
    end = next((end for end, way in ways.items() if way == wanted.data), None)
    if end and any(end in each for each in world.links.states_awaited(state)):  # A vacuum is only sent on its way.
        return [write, _told(state.owner, constant(end), world)]
    if not _is_on_its_way(state.owner, wanted.data, world):
        return [write]
    passing = ways[wanted.data]
    steps = (Write(state, constant(passing)), _told(state.owner, wanted, world))
    # Two commands that share their way must still be seen to disagree.
    is_shared = list(ways.values()).count(passing) > 1
    heading = [Write(state_of(state.owner, "next_state"), wanted)] if is_shared else []
    return [only_in(state, [wanted.data], [], steps), *heading]


def _told(entity: str, wanted: Value, world: World) -> Raise:
    world.reports[entity][wanted] = None
    return Raise(report_event(entity), ((STATE, wanted),))


def is_followed(timer: str, world: World) -> bool:
    """Whether any rule can tell that the timer runs out."""
    events = ("timer.started", "timer.restarted", *TIMER_EVENTS.values())
    is_heard = any(world.links.hears(each, entity_id=constant(timer)) for each in events)
    return is_heard or state_of(timer) in world.links.read


def _on_timer(command: EntityCommand, writes: list[Step], world: World) -> list[Step]:
    """A timer's writes with the event that tells of them, which depends on whether the timer was idle."""
    timer, state, service = command.entity, state_of(command.entity), command.service

    def raised(event: str) -> list[Step]:
        name = constant(timer)
        return [Raise(event, (("entity_id", name),))] if world.links.hears(event, entity_id=name) else []

    if service == "pause":
        return [only_in(state, ["active"], writes + raised(TIMER_EVENTS[service]))]
    if service in TIMER_EVENTS:
        return [only_in(state, ["idle"], writes, writes + told)] if (told := raised(TIMER_EVENTS[service])) else writes
    if service != "start":
        return writes + raised("timer.changed") + raised(TIMER_UPDATED)
    fresh, again = raised("timer.started"), raised("timer.restarted")
    if is_followed(timer, world):
        given = next((each.value for each in writes if isinstance(each, Write) and each.target != state), NULL)
        seconds = given if isinstance(given, Value) and (given.is_number or given == NULL) else constant("unknown")
        world.durations[timer][seconds] = None
        noted = [] if seconds == NULL else [Write(duration_of(timer), seconds)]
        writes = [*noted, *writes, Raise(report_event(timer))]
    if updated := raised(TIMER_UPDATED):
        writes = [only_in(state, ["active"], updated), *writes]
    return [only_in(state, ["idle"], writes + fresh, writes + again)] if fresh or again else writes
