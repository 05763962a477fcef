"""How many people are in a zone, which follows their moves."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.literals import HOME_ZONE, STATE, domain_of, state_of
from workbench.ir.lower.home.zone_triggers import overlapping_moves
from workbench.model.events import TRIGGER_TO, Change, Trigger
from workbench.model.expressions import Compare, Var, all_of, any_of, constant, negation
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Write

_HOME, _HEADCOUNT = constant("home"), state_of(HOME_ZONE)


def moves_counted(var: Var, world: World) -> list[Trigger]:
    """The moves with which a zone's count or attribute may change, other than those that the headcount follows."""
    watched = sorted(each for each in world.links.watched if each.scope == "thing")
    people = [each for each in watched if domain_of(each.owner) == "person" and each.name == STATE]
    defined = (name for name in world.entities.home.entities if domain_of(name) == "person")
    unheard = (name for name in defined if state_of(name) not in people)
    followed = {source for name in unheard for source in world.readings.sources_of(name)}
    causes: list[Trigger] = [Change(each) for each in watched if each.owner in followed and each.name == STATE]
    if var == _HEADCOUNT:
        ways = ((each.owner, enters) for each in people for enters in (True, False))
        return causes + [
            move for name, enters in ways for move in overlapping_moves(name, HOME_ZONE, enters, Fraction(0), world)
        ]
    # One move can change several. Each follows the earlier ones only, so that none loops.
    earlier = (each for each in watched if domain_of(each.owner) == "zone" and (each < var or each == _HEADCOUNT))
    return causes + list(map(Change, (*people, *earlier)))


def headcount_rules(world: World) -> Iterator[Rule]:
    """The rule that counts who is at home, by the first to arrive and the last to leave.

    There may be people whom no automation names.
    """
    links = world.links
    people = sorted(var for var in links.read if domain_of(var.owner) == "person" and var.name == STATE)
    if _HEADCOUNT not in links.watched or links.watched.keys().isdisjoint(people):
        return
    at_home = [Compare("==", each, _HOME) for each in people]

    def count(old: int, new: int) -> tuple[Branch]:
        more = any_of(map(all_of, combinations(at_home, new + 1)))
        test = all_of((Compare("==", _HEADCOUNT, constant(old)), negation(more)))
        return (Branch(test, (Write(_HEADCOUNT, constant(new)),), implied=True),)

    on = tuple(each for var in people for each in (Change(var, target=(_HOME,)), Change(var, source=(_HOME,))))
    step = Branch(Compare("==", TRIGGER_TO, _HOME), count(0, 1), count(1, 0), implied=True)
    world.guessed.add(_HEADCOUNT)
    yield Rule(HOME_ZONE, then=(step,), on=on, passive=True)
