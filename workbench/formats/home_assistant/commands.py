"""The writes of a command, with what automations can hear of it: a timer's events, and the states on the way."""

from collections.abc import Iterable

from workbench.formats.home_assistant.links import Links
from workbench.formats.home_assistant.scalars import OFF, ON, STATE, domain_of, state_of
from workbench.formats.home_assistant.services import PASSING, PLAYBACK, only_in, unless_in
from workbench.model.events import ITSELF
from workbench.model.expressions import Compare, Value, any_of, constant
from workbench.model.steps import Branch, Raise, Step, Write

TIMER_END = "timer.finished"
ACTIVE, IDLE, PLAYING, PAUSED = map(constant, ("active", "idle", "playing", "paused"))

_TIMER_EVENTS = {
    "start": ("timer.started", "timer.restarted"),
    "pause": ("", "timer.paused"),
    "cancel": ("", "timer.cancelled"),
    "finish": ("", TIMER_END),
}


def on_timer(service: str, timer: str, writes: list[Step], links: Links) -> list[Step]:
    """Which event tells of the action depends on whether the timer was idle."""
    if service not in _TIMER_EVENTS:
        return writes
    state = state_of(timer)
    from_idle, running = (
        [Raise(event, (("entity_id", constant(timer)),))] if event and links.exist(("hearers", event)) else []
        for event in _TIMER_EVENTS[service]
    )
    steps = writes
    if service == "pause":
        steps = [only_in(state, [ACTIVE], writes + running)]
    elif from_idle or running:
        steps = [Branch(Compare("==", state, IDLE), (*writes, *from_idle), (*writes, *running))]
    if service == "start" and (links.exist(("hearers", TIMER_END)) or links.exist(("watchers", timer))):
        given = ((each.target.name, each.value) for each in writes if isinstance(each, Write) and each.target != state)
        return [*steps, Raise(timer + ITSELF, tuple(given))]
    return steps


def on_device(steps: Iterable[Step], links: Links) -> list[Step]:
    found: list[Step] = []
    for step in steps:
        match step:
            case Write(target, Value() as value) if domain_of(target.owner) == "media_player":
                found += _on_player(step, value, links)
            case Write(target, Value() as value) if target.name == STATE:
                found += _setting_out(step, value, links)
            case Branch(test, then, otherwise) if step.toggled:
                arms = tuple(on_device(then, links)), tuple(on_device(otherwise, links))
                ways = PASSING.get(domain_of(step.toggled.owner), {}) if arms != (then, otherwise) else {}
                # A toggle also turns back what is on its way to be open.
                opening = [Compare("==", step.toggled, constant(ways["open"]))] if "open" in ways else []
                found.append(Branch(any_of((test, *opening)), *arms))
            case _:
                found.append(step)
    return found


def _on_player(write: Write, wanted: Value, links: Links) -> list[Step]:
    player, state = write.target.owner, state_of(write.target.owner)
    if write == Write(state, ON) and links.exist(("watchers", player)):
        return [unless_in(state, (PLAYING, PAUSED, IDLE), [write])]
    if write.target.name != PLAYBACK:
        return [write]
    wakes = wanted == PLAYING and links.exist(("stoppers", player))
    waking = [only_in(state, [OFF], [Write(state, ON)])] if wakes else []
    return [*waking, write, *([_told(player, wanted)] if links.exist(("watchers", player)) else [])]


def _setting_out(write: Write, wanted: Value, links: Links) -> list[Step]:
    state = write.target
    ways = PASSING.get(domain_of(state.owner), {})
    end = next((end for end, way in ways.items() if way == wanted.data), None)
    if end and links.exist(("watchers", f"{state.owner} {end}")):  # A vacuum is only ever sent on its way.
        return [write, _told(state.owner, constant(end))]
    passing = ways.get(wanted.data)
    if not passing or not links.exist(("watchers", f"{state.owner} {passing}")):
        return [write]
    steps = (Write(state, constant(passing)), _told(state.owner, wanted))
    # Two commands that share their way must still be seen to disagree.
    is_shared = list(ways.values()).count(passing) > 1
    heading = [Write(state_of(state.owner, "next_state"), wanted)] if is_shared else []
    return [unless_in(state, [wanted], steps), *heading]


def _told(entity: str, wanted: Value) -> Raise:
    return Raise(entity + ITSELF, ((STATE, wanted),))
