"""Commands to entities that the files do not name. Each may reach any fitting entity that some rule is about."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from workbench.ir.lower.home import actions
from workbench.ir.lower.home.actions import TOGGLES, EntityCommand
from workbench.ir.lower.home.commands import perform, steps_of, unless_unavailable
from workbench.ir.lower.home.entities import MOMENTARY, is_stand_in, stand_in
from workbench.ir.lower.home.frames import EVERYTHING, Frame, World
from workbench.ir.lower.home.intermediate_steps import If, Later, Piece, Pieces, branch
from workbench.ir.lower.home.literals import OFF, ON, UNAVAILABLE, domain_of, state_of
from workbench.ir.lower.home.symbols import OPAQUE, Cases
from workbench.ir.lower.home.targets import Unnamed
from workbench.model.expressions import TRUE, Expr, Unknown
from workbench.model.rules import Gap
from workbench.model.steps import Atomic, Branch, Invoke, Raise, Step, Write, blocks_of, with_blocks

IN_SCENES = ("light", "switch", "fan", "cover")  # What a scene that is kept in a hub can hold.


def on_any_device(commands: Sequence[EntityCommand], what: Unnamed, test: Expr, frame: Frame) -> list[Piece]:
    """Expands a call whose target is not known.

    There is a command for each domain that the action can reach, to the stand-in of that domain.
    """
    frame.unit.changed.append(EVERYTHING)
    pieces: list[Piece] = []
    for command in commands:
        domain = domain_of(command.action)
        if domain in MOMENTARY:
            pieces.append(_any_press(what.pattern_in(domain), test, frame.world))
        elif actions.is_known(command.action) and what.may_be_in(domain):
            plain = {key: OPAQUE if isinstance(value, Cases) else value for key, value in command.arguments.items()}
            command = command._replace(arguments=plain)
            pieces += branch(TRUE if what.is_fixed and len(commands) == 1 else test, perform(command, frame.world))
            pieces.append(_on_fitting(command, what, test, frame.world))
            if domain == "automation":
                _note_switched(command.service, what, frame.world)
    return pieces


def any_scene(
    thing: str,
    command: str,
    frame: Frame,
    domains: Iterable[str] = IN_SCENES,
    further: Callable[[Expr], list[Piece]] | None = None,
) -> list[Piece]:
    """Expands a scene whose contents are not known, which may put any entity of these domains into either state.

    `further` gives what else it may do, from the test that stands for its contents.
    """
    pieces: list[Piece] = [Invoke(thing, command)]
    if frame.is_explained(Gap(f"the files do not say what is in {thing}", thing, command)):
        return pieces
    frame.unit.changed.append(EVERYTHING)
    test = Unknown(f"what is in {thing}")
    pieces += (_in_any_state(domain, frame.entities.hub_of(thing), test, frame.world) for domain in domains)
    return pieces + (further(test) if further else [])


def _fitting(pattern: str, beside: str, world: World) -> list[str]:
    return [each for each in world.links.fitting(pattern, beside) if world.readings.is_stored(state_of(each))]


def _note_switched(service: str, what: Unnamed, world: World) -> None:
    """Makes the automations that the call may reach fit it, although no rule names them.

    Switching one off makes no race, so only a property can tell that.
    """
    for entity, rule in world.automations.items():
        wakes = not rule.enabled and service != "turn_off"
        if what.may_be(entity) and (wakes or (world.entities.follows_failures and service != "turn_on")):
            world.links.written[state_of(entity)].add(ON if wakes else OFF)
            world.perhaps_woken.update([entity] if wakes else [])


def _any_press(pattern: str, test: Expr, world: World) -> Piece:
    return Later(lambda: [If(test, [Raise(each)]) for each in world.links.heard if re.fullmatch(pattern, each)])


def _on_fitting(command: EntityCommand, what: Unnamed, test: Expr, world: World) -> Piece:
    domain, known = domain_of(command.entity), world.entities

    def steps_on(entity: str) -> list[Step]:
        own = command._replace(entity=entity, settings=known.limits(entity))
        return [] if actions.refusal(own) == TRUE else _noticed(_guessed(own, world), world)

    def make() -> list[Piece]:
        everything = _fitting(rf"{domain}\..*", command.entity, world)
        choices: list[tuple[str, ...]] = [(each,) for each in _fitting(what.pattern_in(domain), command.entity, world)]
        for group, entity in known.home.entities.items():
            if entity.members is not None and domain_of(group) in (domain, "group") and what.may_be(group):
                members = known.members(group)
                is_open = any(map(known.has_unknown_members, members))
                inside = tuple(each for each in everything if each in members or is_open)
                choices += [(each,) for each in inside] if is_open else [inside]
        # One entity may be in what several stand-ins describe.
        sole = [each for each in dict.fromkeys(choices) if what.is_one and not any(map(is_stand_in, each))]
        free = dict.fromkeys(entity for each in choices if each not in sole for entity in each)
        arms = [steps for each in sole if (steps := [step for entity in each for step in steps_on(entity)])]
        return [*branch(test, _one_of(arms, test)), *(piece for each in free for piece in branch(test, steps_on(each)))]

    return Later(make)


def _guessed(command: EntityCommand, world: World) -> list[Step]:
    """The steps of a command that may not be given at all. So only a trigger can tell that a device misses it."""
    is_told = any(UNAVAILABLE.data in each for each in world.links.states_awaited(state_of(command.entity)))
    return (unless_unavailable if is_told else steps_of)(command, world)


def _one_of(arms: Sequence[Pieces], test: Expr) -> Pieces:
    """Any one of the arms. Halving keeps the nesting shallow."""
    if len(arms) < 2:
        return arms[0] if arms else []
    return [If(test, _one_of(arms[: len(arms) // 2], test), _one_of(arms[len(arms) // 2 :], test))]


def _noticed(steps: Iterable[Step], world: World) -> list[Step]:
    """The steps without the writes of properties that no rule names.

    Those of the stand-ins are enough to show a clash.
    """

    def is_named(step: Step) -> bool:
        return not isinstance(step, Write) or step.target in world.links.read or step.target in world.links.written

    kept = (with_blocks(each, lambda block: _noticed(block, world)) for each in steps if is_named(each))
    return [each for each in kept if not isinstance(each, Branch | Atomic) or any(blocks_of(each))]


def _in_any_state(domain: str, hub: Collection[str] | None, test: Expr, world: World) -> Piece:
    """Puts any entities of a domain into either state, or only those of the hub if that is known.

    The lights of all such scenes have one stand-in, so that two of them can clash where no rule names a light.
    """
    services, own = TOGGLES[f"{domain}.toggle"][2:], stand_in(domain, "in a scene")

    def make() -> list[Piece]:
        pieces: list[Piece] = []
        fitting = _fitting(rf"{domain}\..*", own, world)
        fitting = [each for each in fitting if hub is None or each in hub or is_stand_in(each)]
        for entity in fitting or ([own] if domain == "light" else []):
            one, other = (_guessed(EntityCommand(f"{domain}.{each}", entity, {}, {}, {}), world) for each in services)
            pieces.append(If(test, [If(test, one, other)]))
        return pieces

    return Later(make)
