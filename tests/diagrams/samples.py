"""Small projects written as text, and generated large ones."""

import random

from workbench.language.parsing import parse_condition, parse_label, parse_steps
from workbench.model import edits
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule

HALL, LAMP, FAN = Ref("thing", "hall"), Ref("thing", "lamp"), Ref("thing", "fan")
LIGHT, COOL = Ref("rule", "light"), Ref("rule", "cool")


def rule(name, when, then, **fields):
    return Rule(name, parse_condition(when), parse_steps(then), **fields)


def transition(name, source, target, label=""):
    return parse_label(label, Transition(name, source, (target,) if target else ()))


def state(name):
    return Ref("state", name, "door")


def arrow(name):
    return Ref("transition", name, "door")


def home(placed=True):
    rules = (rule("light", "hall.motion", 'lamp.state := "on"'), rule("cool", "hall.temp > 26", "fan.speed := 2"))
    positions = {HALL: (0, 80), LIGHT: (256, 0), COOL: (256, 160), LAMP: (600, 0), FAN: (600, 160)}
    return edits.move(Project(rules=rules), positions if placed else {})


def door(placed=True):
    states = (State("initial", "initial", anonymous=True), State("closed"), State("open"), State("locked"))
    transitions = (
        transition("t1", "initial", "closed"),
        transition("t2", "closed", "open", "push"),
        transition("t3", "closed", "locked", "lock"),
    )
    positions = {
        state("initial"): (0, 12),
        state("closed"): (56, 0),
        state("open"): (400, 0),
        state("locked"): (56, 200),
    }
    return edits.move(Project(machines=(Machine("door", states, transitions),)), positions if placed else {})


def many_rules(count, seed=1):
    """Rooms of four rules and four Things. Every tenth rule also reads the environment."""
    chance = random.Random(seed)
    rules = []
    for number in range(count):
        room = number // 4
        test = f"sensor{room}_{chance.randrange(2)}.level > {chance.randrange(90)}" + " and env.dark" * (
            number % 10 == 0
        )
        rules.append(rule(f"rule{number}", test, f'lamp{room}_{chance.randrange(2)}.state := "on"'))
    return Project(rules=tuple(rules))


def random_machine(count, seed=1, nesting=0.25):
    chance = random.Random(seed)
    states = [State("s0")]
    for number in range(1, count):
        states.append(State(f"s{number}", parent=chance.choice(states).id if chance.random() < nesting else ""))
    ends = [(max(n - chance.randint(1, 3), 0), n) for n in range(1, count)]
    ends += [(n, max(n - chance.randint(0, 5), 0)) for n in range(0, count, 2)]
    labels = ("", "go", "stop [x > 3]", "after 5s / x := 0")
    transitions = (transition(f"t{n}", f"s{a}", f"s{b}", chance.choice(labels)) for n, (a, b) in enumerate(ends))
    return Project(machines=(Machine("door", tuple(states), tuple(transitions)),))
