"""Projects for the window's tests."""

from workbench.formats import registry
from workbench.language.expression_parser import Context
from workbench.language.parsing import parse_condition, parse_steps, parse_triggers
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.paths import EXAMPLES


def rule(name, when="", then="", on="", agent=None, **fields):
    context = Context(tenant=agent.tenant if agent else None)
    parts = parse_condition(when, context), parse_steps(then, context)
    return Rule(name, *parts, agent=agent, on=parse_triggers(on, context), **fields)


def example(name):
    return registry.read([EXAMPLES / f"{name}.workbench.json"]).project


def hall():
    return Project(
        rules=(
            rule("welcome", "hall.motion", 'lamp.state := "on"', priority=2),
            rule("night", "env.hour >= 22", 'lamp.state := "off"', priority=10),
            rule("air", "hall.temperature > 25", "fan.speed := 2"),
        )
    )


def building(count):
    """Rooms of five rules each. Every fiftieth room has a conflict."""
    rules = []
    for room in range(count // 5):
        off_at = 18 if room % 50 == 0 else 22
        rules += (
            rule(f"heat{room}", f"room{room}.temperature < 19", f'room{room}.heater := "on"'),
            rule(f"rest{room}", f"room{room}.temperature > {off_at}", f'room{room}.heater := "off"'),
            rule(f"light{room}", f"room{room}.motion and room{room}.lux < 40", f'room{room}.lamp := "on"'),
            rule(f"dark{room}", f"not room{room}.motion", f'room{room}.lamp := "off"'),
            rule(f"air{room}", f"room{room}.co2 > 1000", f"room{room}.fan := 2"),
        )
    return Project(rules=tuple(rules))
