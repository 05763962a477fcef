"""Plays a user's scenario, and lists what can happen next."""

import copy
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

from workbench.engine.automations.exploration import Exploration
from workbench.engine.automations.program import Program
from workbench.engine.automations.replay import Player
from workbench.engine.automations.schedule import firing, timer_variable
from workbench.engine.automations.stepper import rule_number
from workbench.language.printing import show_seconds
from workbench.model.events import CALENDAR
from workbench.model.expressions import TRUE, UNSET, Number
from workbench.model.traces import Move, Option, Scenario, Simulation, Trace
from workbench.workers.automations import ListRuns, Simulate
from workbench.workers.jobs import WorkerError

MAX_STEPS = 5000
MAX_FIRINGS = 500


class _AnyVariable:
    def __contains__(self, _: object) -> bool:
        return True


def simulate(job: Simulate) -> Simulation:
    player = _played(job)
    shown = (var for var in player.program.variables if var not in CALENDAR and var.scope != "hidden")
    inputs = tuple(filter(set(job.outside).__contains__, shown))
    return Simulation(_trace(player, job), tuple(_options(player, job)), inputs, not player.outcome.report.urgent)


def list_runs(job: ListRuns) -> list[Trace]:
    def runs(player: Player, depth: int) -> Iterator[Trace]:
        options = _options(player, job.start) if depth > 0 else []
        if not options:
            yield _trace(player, job.start)
        for option in options:
            further = copy.copy(player)
            further.steps, further.deadlines = list(player.steps), dict(player.deadlines)
            further.play(option.move)
            yield from runs(further, depth - 1)

    return list(islice(runs(_played(job.start), job.depth), job.most))


def _played(job: Simulate) -> Player:
    """Woken rules run before the next outside move, and a delay stops at each deadline on its way."""
    program = Program(job.part, _AnyVariable())
    start = {each.var: each.initial for each in job.part.declarations if each.initial is not None}
    level = [program.numbers[rule.id] for rule in job.part.rules if not rule.on]
    player = Player(program, "anything", start | dict(job.scenario.start), level)
    for move in job.scenario.moves:
        if move.kind != "fire":
            _settle(player)
        if move.kind == "delay":
            _wait(player, move)
        else:
            player.play(move)
    return player


def _trace(player: Player, job: Simulate) -> Trace:
    return player.trace(Scenario(job.scenario.start, tuple(step.move for step in player.steps if step.move)))


def _settle(player: Player) -> None:
    for _ in range(MAX_FIRINGS):
        if not (urgent := player.outcome.report.urgent):
            return
        player.play(firing(urgent[0], player.moves, player.program))
    raise WorkerError("limit", f"The rules are still waking each other after {MAX_FIRINGS} runs at one instant.")


def _wait(player: Player, move: Move) -> None:
    end = player.now + move.delay
    while (first := min(player.deadlines.values(), default=end + 1)) < end:
        player.play(_delay_until(player, first))
        _settle(player)
    rest = _delay_until(player, end)
    player.play(Move("delay", values=tuple((dict(move.values) | dict(rest.values)).items()), delay=rest.delay))


def _delay_until(player: Player, moment: Number) -> Move:
    if len(player.steps) > MAX_STEPS:
        raise WorkerError("limit", f"The delay takes more than {MAX_STEPS:,} steps.")
    due = tuple((timer_variable(name, player.program), TRUE) for name, at in player.deadlines.items() if at == moment)
    return Move("delay", values=due, delay=Fraction(moment - player.now))


def _options(player: Player, job: Simulate) -> list[Option]:
    program, stepper, wording = player.program, player.stepper, player.wording
    stepper.guessing = True
    options = []
    for move in player.moves:
        chosen = firing(move, player.moves, program)
        for outcome in stepper.outcomes(player.outcome.state, move):
            if move in player.outcome.report.urgent or any(note[0] == "began" for note in outcome.report.notes):
                options.append(
                    Option(
                        Move("fire", chosen.fired, values=chosen.values + outcome.guesses),
                        wording.firing(move, outcome),
                    )
                )
    if player.outcome.report.urgent:
        return options
    if player.deadlines:
        delay = _delay_until(player, min(player.deadlines.values()))
        options.append(Option(delay, f"Wait {show_seconds(delay.delay)}"))
    for timer in player.outcome.report.timers:
        if timer not in player.deadlines:
            options.append(
                Option(
                    Move("delay", values=((timer_variable(timer, program), TRUE),)),
                    f"End the wait of {wording.name(rule_number(timer))}",
                )
            )
    store = stepper.store(player.outcome.state)
    for move, (way, value) in Exploration(stepper, ()).stimuli(job.outside):
        if isinstance(way, str):
            for outcome in stepper.outcomes(player.outcome.state, move):
                if len(outcome.report.notes) > 1:
                    options.append(
                        Option(Move("input", event=way, values=outcome.guesses), wording.stimulus(way, [], outcome))
                    )
        elif value is not None and store.get(way, UNSET) != value:
            options.append(Option(Move("input", values=((way, value),)), wording.stimulus("", [(way, value)])))
    return options
