"""The actions that ask for no state, but after which an entity may report another one."""

import re
from collections.abc import Iterator
from typing import Any

from workbench.ir.lower.home.actions import AFTERMATHS, ANNOUNCEMENT, COMPLETION, aftermath_targets, only_in
from workbench.ir.lower.home.entities import HELPER_DOMAINS
from workbench.ir.lower.home.frames import Frame, World
from workbench.ir.lower.home.intermediate_steps import Later, Piece, branch
from workbench.ir.lower.home.literals import as_json, domain_of, state_of
from workbench.ir.lower.home.symbols import named
from workbench.ir.lower.home.targets import Unnamed, targets_in
from workbench.model.events import Event
from workbench.model.expressions import Arithmetic, Compare, Unknown, constant
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Raise, Step, Write

_IN_WORDS = {ANNOUNCEMENT: "an announcement", COMPLETION: "completing an item"}


def after_call(action: str, written: dict[str, Any], frame: Frame) -> list[Piece]:
    """What follows a call that sets nothing itself."""
    kind, target = aftermath_targets(action, written)
    found = targets_in(frame.render(target).value, frame.entities, text := as_json(target))
    return [piece for what, test in found for piece in branch(named(test, text), aftermath(kind, what, frame.world))]


def aftermath(action: str, what: str | Unnamed, world: World) -> list[Piece]:
    """What follows the action, for each entity that it may reach and that a trigger watches."""
    if action not in AFTERMATHS:
        return []
    domain = domain_of(action)
    if isinstance(what, str) and not world.entities.has_unknown_members(what):
        pattern = "|".join(map(re.escape, dict.fromkeys((what, *world.entities.members(what)))))
    else:
        pattern = what.pattern if isinstance(what, Unnamed) else ".*"
    pattern = pattern if domain == "homeassistant" else rf"(?={domain}\.)(?:{pattern})"
    world.reporting.add(pattern)

    def make() -> list[Piece]:
        watched = dict.fromkeys(var.owner for var in sorted(world.links.watched) if var.scope == "thing")
        reached = [each for each in watched if re.fullmatch(pattern, each) and _is_device(each, world)]
        world.aftermaths |= dict.fromkeys((action, each) for each in reached)
        return [Raise(_event(action, each)) for each in reached]

    return [Later(make)]


def aftermath_rules(world: World) -> Iterator[Rule]:
    for action, entity in world.aftermaths:
        (new, olds), state = AFTERMATHS[action], state_of(entity)
        unknown = Unknown(f"what {_IN_WORDS.get(action, action)} does to {entity}")
        steps: tuple[Step, ...] = (Write(state, constant(new) if new else unknown),)
        if action == COMPLETION:  # The state counts the open items.
            fewer = Write(state, Arithmetic("-", state, constant(1)))
            steps = (Branch(Compare(">=", state, constant(1)), (fewer,), implied=True),)
        if action == ANNOUNCEMENT:
            steps += Await((), unknown=f"how long {entity} speaks"), only_in(state, [new], [Write(state, unknown)])
        step = Branch(unknown, steps, implied=True)
        step = only_in(state, olds, [step]) if olds else step
        world.guessed.add(state)
        yield Rule(unknown.text, then=(step,), on=(Event(_event(action, entity)),), mode="restart", passive=True)


def _is_device(entity: str, world: World) -> bool:
    """Whether it has a state to report, which is not one that the model works out."""
    is_own = world.readings.is_stored(state_of(entity)) and not world.readings.definition(entity)
    return is_own and domain_of(entity) not in HELPER_DOMAINS


def _event(action: str, entity: str) -> str:
    return f"{action} reaches {entity}"
