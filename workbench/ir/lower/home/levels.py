"""A light's brightness and a fan's speed, which a passive rule keeps in step with the state.

In Home Assistant both change at once. Here the level follows, so that switching on asks for no particular level and
races with no other. Where a trigger could tell the difference, whether it fires is unknown.
"""

from collections.abc import Iterable, Iterator

from workbench.ir.lower.home.actions import only_in
from workbench.ir.lower.home.frames import TriggerSource, World
from workbench.ir.lower.home.intermediate_steps import Later, Piece
from workbench.ir.lower.home.literals import OFF, ON, domain_of, state_of
from workbench.ir.lower.home.readings import LAST_LEVEL, LEVELS
from workbench.model.events import TRIGGER_FROM, TRIGGER_TO, Change, Event, Trigger, trigger_variables
from workbench.model.expressions import NULL, Compare, Expr, Unknown, Var, all_of, any_of, constant, negation
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Raise, Step, Write


def level_rules(world: World) -> Iterator[Rule]:
    """A light has no brightness while it is off, and a fan no speed. Each comes back with the one that it had."""
    for level in filter(is_level, sorted(world.links.read)):
        state = state_of(level.owner)
        is_heard = any(map(_is_update, world.links.watched.get(state, ())))
        restore = Branch(Compare(">", level, constant(0)), (), (Write(level, state_of(level.owner, LAST_LEVEL)),), True)
        steps: list[Step] = [
            only_in(state, ["on"], [restore], [Write(level, NULL if level.name == "brightness" else constant(0))]),
            *([Write(_followed(level), level)] if is_heard else []),
        ]
        on = (Change(state, target=(ON, OFF)),)
        yield Rule(f"the {level.name} of {level.owner}", then=tuple(steps), on=on, passive=True)


def is_own_update(triggers: Iterable[Trigger], world: World) -> Expr:
    """The guard for triggers on all of an entity's updates, which also hear its level follow. For the second pass."""
    entities = (each.variable.owner for each in triggers if isinstance(each, Change) and _is_update(each))
    return all_of(
        any_of(
            (
                negation(all_of((Compare("==", TRIGGER_FROM, TRIGGER_TO), Compare("==", level, _followed(level))))),
                Unknown(f"whether {level.owner} is updated again as its {level.name} follows its state"),
            )
        )
        for entity in entities
        for level in _levels_of(entity)
        if level in world.links.read
    )


def after_further_command(entity: str, world: World) -> Piece:
    """What follows a run's second command to an entity. Its level follows only after both, and skips two changes."""
    levels = _levels_of(entity)
    world.skipping.update(levels)
    return Later(lambda: [Raise(_skip_event(each)) for each in levels * 2 if each in world.links.watched])


def with_skipped_changes(source: TriggerSource, world: World) -> list[TriggerSource]:
    """The source, and another for the changes that are skipped so, if it watches a level."""
    levels = list(filter(is_level, trigger_variables(source.triggers)))
    if not levels or all(getattr(each, "hold", 0) != 0 for each in source.triggers):
        return [source]

    def skipped() -> list[Trigger]:
        return [Event(_skip_event(each)) for each in levels if each in world.skipping]

    test = Unknown(f"how the {levels[0].name} of {levels[0].owner} changes between two commands")
    return [source, TriggerSource([], source.facts, test, skipped)]


def is_level(var: Var) -> bool:
    return (domain_of(var.owner), var.name) in LEVELS


def _levels_of(entity: str) -> list[Var]:
    return [state_of(entity, name) for domain, name in LEVELS if domain == domain_of(entity)]


def _is_update(trigger: Trigger) -> bool:
    return isinstance(trigger, Change) and trigger.whole and trigger.hold == 0


def _followed(level: Var) -> Var:
    """The level as it was when it last followed the state."""
    return Var("state", level.owner, f"{level.name} as it followed")


def _skip_event(level: Var) -> str:
    return f"the {level.name} of {level.owner} changes between two commands"
