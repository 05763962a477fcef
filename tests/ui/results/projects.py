"""Small projects with known answers."""

from workbench.formats import registry
from workbench.language.parsing import parse_condition, parse_label, parse_property, parse_steps
from workbench.model.expressions import FALSE, Var, number, shared
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.rules import Rule, Variable
from workbench.paths import RESOURCES


def rule(name, when, then):
    return Rule(name, parse_condition(when), parse_steps(then), thing=then.partition(".")[0])


def machine(name, *arrows):
    """Each arrow is (source, target, label). The first source is the initial state."""
    names = dict.fromkeys(state for arrow in arrows for state in arrow[:2])
    transitions = [parse_label(label, Transition(f"t{n}", a, (b,))) for n, (a, b, label) in enumerate(arrows, 1)]
    start = State("start", "initial", anonymous=True)
    return Machine(name, (start, *map(State, names)), (Transition("t0", "start", (arrows[0][0],)), *transitions))


def example(name):
    return registry.read([RESOURCES / "examples" / f"{name}.workbench.json"]).project


COOL = rule("cool", "hvac.temp > 24", 'hvac.mode := "cool"')
HEAT = rule("heat", "hvac.temp < 26", 'hvac.mode := "heat"')
CLASH = Project(rules=(COOL, HEAT))
CALM = Project(rules=(COOL, rule("heat", "hvac.temp < 18", 'hvac.mode := "heat"')))
MIXED = Project(rules=(COOL, HEAT, rule("dead", "lamp.level > 5 and lamp.level < 2", "lamp.on := true")))

DOOR = Project(
    variables=(
        Variable(Var("thing", "door", "bell"), "boolean", initial=FALSE),
        Variable(Var("thing", "door", "open"), "boolean", initial=FALSE),
    ),
    rules=(rule("let-in", "door.bell", "door.open := true"),),
    properties=(parse_property("never door.open", "stays-shut"),),
)
# Its search never ends, since the counter has no bound.
ENDLESS = Project(
    variables=(
        Variable(shared("n"), "integer", initial=number(0)),
        Variable(shared("m"), "integer", initial=number(0)),
    ),
    machines=(machine("counter", ("on", "on", "tick / n := n + 2; m := m + 1")),),
    properties=(parse_property("never n == 3 * m + 1", "even"),),
)
BLINKER = Project(
    machines=(machine("lamp", ("off", "dim", "a"), ("dim", "bright", "b"), ("bright", "dim", "c")),),
)
FLICKER = Project(
    variables=(Variable(Var("thing", "lamp", "level"), "integer", initial=number(0)),),
    rules=tuple(rule(f"{a}-to-{b}", f"lamp.level == {a}", f"lamp.level := {b}") for a, b in ((0, 1), (1, 2), (2, 1))),
    properties=(parse_property("eventually lamp.level == 3", "gets-bright"),),
)
