"""Simulation without a window: the steps of a run are given as text."""

import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

from workbench.checks.verifier import Verifier
from workbench.formats.files import refusal
from workbench.language.narration import show_binding
from workbench.language.parsing import parse_steps, parse_triggers
from workbench.language.printing import show_variable
from workbench.language.tokens import ExpressionError
from workbench.model.events import Event, event_data
from workbench.model.expressions import Value
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import fits
from workbench.model.steps import Delay, Write
from workbench.model.traces import Move, Scenario, Simulation, Trace
from workbench.workers.jobs import WorkerError

MAX_STEPS = 200
MAX_DEPTH = 12
_FORMS = 'a rule\'s id, "event NAME", "VARIABLE := VALUE", "wait 5s", or one of the options'


async def simulate(verifier: Verifier, project: Project, steps: Iterable[str | Move]) -> Simulation:
    """The run after these steps, and what can happen next. Raises ProblemsError."""
    steps, place = list(steps), ""
    if len(steps) > MAX_STEPS:
        raise refusal("", f"a simulation takes at most {MAX_STEPS} steps")
    try:
        simulation = await verifier.simulate(project, Scenario())
        for number, step in enumerate(steps, 1):
            place, so_far = f"step {number}", simulation.trace.scenario
            move = step if isinstance(step, Move) else _move(step.strip(), simulation, project)
            if move is None:
                listed = "; ".join(list(options_of(simulation))[:10])
                raise refusal(place, f"{step!r} is not a step. Give {_FORMS}: {listed or 'there are none'}")
            simulation = await verifier.simulate(project, Scenario(so_far.start, (*so_far.moves, move)))
    except WorkerError as error:
        raise refusal(place, re.sub(r"^Step \d+ is", "it is", error.message)) from None
    return simulation


async def paths(verifier: Verifier, project: Project, steps: Iterable[str | Move], depth: int) -> list[Trace]:
    """Every way to go on from the steps, up to `Verifier.paths`' limit. Raises ProblemsError."""
    if not 1 <= depth <= MAX_DEPTH:
        raise refusal("", f"the depth is from 1 to {MAX_DEPTH}")
    start = await simulate(verifier, project, steps)
    try:
        return await verifier.paths(project, start.trace.scenario, depth)
    except WorkerError as error:
        raise refusal("", error.message) from None


def options_of(simulation: Simulation) -> dict[str, Move]:
    """What can happen next, each under a text that `simulate` takes as a step."""
    counts = Counter(option.text for option in simulation.options)
    options: dict[str, Move] = {}
    for option in simulation.options:
        outcomes = ", ".join(show_binding(*each) for each in option.move.values)
        text = f"{option.text}, with {outcomes}" if counts[option.text] > 1 and outcomes else option.text
        options[f"{text} ({len(options) + 1})" if text in options else text] = option.move
    return options


def _move(text: str, simulation: Simulation, project: Project) -> Move | None:
    options = options_of(simulation)
    if text in options:
        return options[text]
    event = text.removeprefix("event ").strip()
    named = (move for move in options.values() if move.event == event or text in (ref.id for ref in move.fired))
    if move := next(named, None):
        return move
    if any(rule.id == text for rule in project.rules):
        return Move("fire", (Ref("rule", text),))
    try:
        match parse_triggers(text) if text.startswith("event ") else parse_steps(text):
            case [Event(name, data)]:
                return Move("input", event=name, values=tuple((event_data(key), value) for key, value in data))
            case [Write(var, Value() as value)]:
                if not all(fits(each, value) for each in project.variables if each.var == var):
                    raise WorkerError("bad_input", f"{show_variable(var)} is not declared to have this value")
                return Move("input", values=((var, value),))
            case [Delay(seconds)]:
                return Move("delay", delay=Fraction(seconds))
    except ExpressionError:
        pass
    return None
