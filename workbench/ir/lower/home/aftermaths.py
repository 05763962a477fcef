"""The actions that ask for no state, but after which an entity may report another one."""

from collections.abc import Iterator

from workbench.ir.lower.home.actions import AFTERMATHS, only_in
from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.intermediate_steps import Later, Piece
from workbench.ir.lower.home.literals import state_of
from workbench.model.events import Event
from workbench.model.expressions import Unknown, constant
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Raise, Step, Write


def aftermath(action: str, entity: str, world: World) -> list[Piece]:
    """What follows the action, if a trigger watches the entity's state."""

    def make() -> list[Piece]:
        if state_of(entity) not in world.links.watched:
            return []
        world.aftermaths[action, entity] = None
        return [Raise(_event(action, entity))]

    return [Later(make)] if action in AFTERMATHS else []


def aftermath_rules(world: World) -> Iterator[Rule]:
    for action, entity in world.aftermaths:
        (new, olds), state = AFTERMATHS[action], state_of(entity)
        unknown = Unknown(f"what {action} does to {entity}")
        step: Step = Branch(unknown, (Write(state, constant(new) if new else unknown),), implied=True)
        step = only_in(state, olds, [step]) if olds else step
        yield Rule(unknown.text, then=(step,), on=(Event(_event(action, entity)),), passive=True)


def _event(action: str, entity: str) -> str:
    return f"{action} reaches {entity}"
