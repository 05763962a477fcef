"""Searches for the goal of each question."""

import contextlib
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import partial

from msgspec.structs import replace

from workbench.engine.automations.blurring import blurred
from workbench.engine.automations.exploration import Edge, Exploration, search
from workbench.engine.automations.loops import endless_repeat, endless_wakings
from workbench.engine.automations.program import Program
from workbench.engine.automations.replay import Player
from workbench.engine.automations.schedule import scenario_of
from workbench.engine.automations.settling import is_harmless
from workbench.engine.automations.stepper import Stepper, TooLarge, rule_number
from workbench.model.events import CALENDAR, TIME_OF_DAY
from workbench.model.expressions import Value
from workbench.model.traces import Trace
from workbench.workers.automations import QUIET, Answer, Ask, Question, Replay, stimuli_of
from workbench.workers.jobs import WorkerError

FEW_MOVES, SOME_MOVES, MANY_MOVES = 2500, 5000, 30_000

_ENDLESS = ("loop", "spin")
_ERRORS = ("clash", "splits", *_ENDLESS)
_STALE = ("overrides", "outlives", "relays", "ignores")
_MINOR = ("starts", "wakes", "bothStart")
_PLAIN_RUN = {"accepted", "began", "wrote", "finished"}  # The notes of a run that wakes nobody.
_MAX_HARD_IN_BATCH = 3  # About one rule. Its other questions would only hold up the batch.
_MAX_SHAPES = 20_000
_fruitless: dict[Hashable, Answer] = {}


def answer_all(job: Ask) -> list[Answer]:
    if job.thorough:
        return list(map(_thorough_answer, job.questions))
    answers: list[Answer] = []
    hard: Counter[str] = Counter()
    for question in job.questions:
        costly = any(hard[rule] >= _MAX_HARD_IN_BATCH for rule in question.rules)
        answers.append(Answer("hard") if costly else _quick_answer(question))
        hard.update(question.rules if answers[-1].status == "hard" else ())
    return answers


def _quick_answer(question: Question) -> Answer:
    found = _answer_within(question, FEW_MOVES)
    return Answer("hard") if found.status == "limit" and question.goal not in _MINOR else found


def _thorough_answer(question: Question) -> Answer:
    """A hard question is often easy to refute once its guards are blurred."""
    if question.goal in _MINOR:
        return _answer_within(question, FEW_MOVES)
    part, coarse = blurred(question.part), Answer("limit")
    if part != question.part:
        coarse = _answer_within(replace(question, part=part), SOME_MOVES, certain=False)
    if coarse.status == "refuted":
        return coarse
    found = _answer_within(question, MANY_MOVES if question.goal in _ERRORS else SOME_MOVES)
    # A warning may rest on guards that are taken as unknown. An error must not be turned into one that way.
    if found.status == "limit" and coarse.status == "shown" and question.goal not in _ERRORS:
        timely = _answer_within(replace(question, part=blurred(question.part, CALENDAR)), SOME_MOVES, certain=False)
        return timely if timely.status == "refuted" else replace(coarse, blurred=True)
    return found


def _answer_within(question: Question, moves: int, certain: bool = True) -> Answer:
    exploration = _exploration(question, moves)
    shape = (moves, _shape(question, exploration))
    if shape in _fruitless:
        return _fruitless[shape]
    found = _search(question, exploration, certain)
    if not found.scenario:
        if len(_fruitless) > _MAX_SHAPES:
            _fruitless.clear()
        _fruitless[shape] = found
    return found


def _shape(question: Question, exploration: Exploration) -> Hashable:
    """The question without its names. Scenes and blueprints lead to many that differ in nothing else."""
    program = exploration.program
    variables = tuple(
        (
            var if var in CALENDAR else var in program.unsure,
            var in program.variables,
            *(program.value(var, each) for each in program.values(var)),
        )
        for var in list(program.encoder.variables)
    )
    ways = [tuple(move for move, _ in exploration.stimuli(each)) for each in (question.first, question.later)]
    moments = tuple(None if isinstance(each, str) else each for each in program.events)
    start = TIME_OF_DAY in question.first, tuple(_armed(question, program)), _delayed(question, program)
    goal = question.goal, _goal(question, program), program.numbers[question.rules[0]]
    return program.term, goal, variables, *ways, moments, start, question.further


def _delayed(question: Question, program: Program) -> int | None:
    """The rule whose delayed write is in question, if the first event has to start it at once."""
    late = program.part.rules[program.numbers[question.rules[0]]]
    direct = late.on and all(each in question.first for trigger in late.on for each in stimuli_of(trigger))
    return program.numbers[late.id] if direct and question.goal in _STALE else None


def _search(question: Question, exploration: Exploration, certain: bool) -> Answer:
    """If the first way to the goal guesses at something unknown, one that does not is looked for."""
    stepper = exploration.stepper
    find = _loop if question.goal in _ENDLESS else _goal_state
    found = Answer("limit")
    stepper.guessing = True
    try:
        found = find(question, exploration)
        if found.guessed and certain:
            stepper.guessing = False
            if (sure := find(question, exploration)).status == "shown":
                return sure
    except TooLarge:
        return Answer("limit") if question.goal in _ERRORS else found
    return found


def replay(job: Replay) -> Trace:
    question, found = job.question, job.answer
    if question.goal in _STALE and not found.blurred:
        found = _shortest(question, found)
    assert found.scenario is not None
    program = Program(blurred(question.part) if found.blurred else question.part)
    player = Player(program, _goal(question, program), dict(found.scenario.start), _armed(question, program))
    states = []
    for move in found.scenario.moves:
        states.append(player.outcome.state)
        player.play(move)
    if found.cycle_start is not None:
        shown = states[found.cycle_start] == player.outcome.state
    else:
        shown = (player.outcome.report.verdict[0] == "shown") == (found.status == "shown")
    if not shown:
        raise WorkerError("crash", "The example does not show the finding when it is replayed.")
    return player.trace(found.scenario, found.cycle_start)


def _shortest(question: Question, found: Answer) -> Answer:
    """The first timeline that turns up may have events that play no part."""
    for further in range(question.further + 1):
        briefer = replace(question, further=further)
        exploration = _exploration(briefer, SOME_MOVES)
        exploration.stepper.guessing = found.guessed
        with contextlib.suppress(TooLarge):
            if (short := _goal_state(briefer, exploration, found.values)).status == "shown":
                return short
    return found


def _exploration(question: Question, moves: int) -> Exploration:
    program = Program(question.part)
    exploration = Exploration(Stepper(program, _goal(question, program), moves), question.later)
    exploration.stops_clock = question.goal == "loop"
    if question.goal in ("clash", "loop"):
        exploration.is_pointless = partial(is_harmless, exploration)
    return exploration


def _goal(question: Question, program: Program) -> str:
    if question.goal in _ENDLESS:
        return "anything"
    arguments = [program.numbers[rule] for rule in question.rules]
    arguments += [program.encoder.index(question.variable)] if question.variable else []
    return f"{question.goal}({','.join(map(str, arguments))})"


def _armed(question: Question, program: Program) -> list[int]:
    level = (rule.id for rule in question.part.rules if not rule.on)
    return [program.numbers[rule] for rule in level if rule in question.rules or QUIET in question.first]


def _goal_state(question: Question, exploration: Exploration, wanted: tuple[Value, ...] = ()) -> Answer:
    """Any way to the goal or, if values are wanted, the shortest way that has them."""
    stepper = exploration.stepper

    delayed = _delayed(question, exploration.program)

    subjects = {exploration.program.numbers[rule] for rule in question.rules}

    is_instant = question.goal == "clash" and not exploration.program.is_timed

    def matters(edge: Edge) -> bool:
        """Within one instant, a firing that does nothing may as well come after the goal."""
        return not (is_instant and _does_nothing(edge, stepper, subjects))

    def successors(edge: Edge) -> Iterator[Edge]:
        report = edge.outcome.report
        # The last outside event has to start or release a run, unless it is there to change what a guard reads.
        idle = edge.stimulus and not edge.node.budget and not (report.urgent or report.optional or report.started)
        # A stale write needs a run that is under way.
        over = (
            delayed is not None
            and not (report.urgent or report.optional or report.listening)
            and delayed not in map(rule_number, report.timers)
        )
        pointless = over or report.verdict == "preempted" or (idle and question.goal != "clash")
        order = sorted(report.urgent, key=lambda move: rule_number(move) not in subjects) if is_instant else ()
        return iter(()) if pointless else filter(matters, exploration.successors(edge, order))

    attempt = None
    openings = exploration.openings(question.first, _armed(question, exploration.program), question.further)
    for edge in search(openings, successors, stepper, depth_first=not wanted):
        verdict = edge.outcome.report.verdict
        values = tuple(map(exploration.program.encoder.decode, verdict[1:])) if verdict[0] == "shown" else ()
        if values and question.goal == "starts":  # That is no finding, so it needs no example.
            return Answer("shown")
        if values and values == (wanted or values):
            return Answer(
                "shown",
                values,
                any(each.is_guessed for each in edge.path()),
                scenario=scenario_of(edge.path(), exploration, {})[0],
            )
        if question.goal == "starts" and not attempt and not edge.instant:
            attempt = edge
    return Answer("refuted", scenario=scenario_of(attempt.path(), exploration, {})[0] if attempt else None)


def _does_nothing(edge: Edge, stepper: Stepper, subjects: set[int]) -> bool:
    notes = {note[0] for note in edge.outcome.report.notes}
    if not edge.before or notes | {"wrote"} != _PLAIN_RUN or rule_number(edge.move) in subjects:
        return "declined" in notes
    before = stepper.store(edge.before.node.state) | dict(edge.outcome.guesses)
    return stepper.store(edge.node.state).items() <= before.items()


def _loop(question: Question, exploration: Exploration) -> Answer:
    program = exploration.program
    openings = exploration.openings(question.first, _armed(question, program), question.further)
    lasso = (
        endless_repeat(openings, exploration, program.numbers[question.rules[0]])
        if question.goal == "spin"
        else endless_wakings(openings, exploration)
    )
    if lasso is None:
        return Answer("refuted")
    lead, cycle = lasso
    scenario, counts = scenario_of(lead + cycle, exploration, {})
    active = [
        edge for edge in cycle if not edge.instant and all(note[0] != "declined" for note in edge.outcome.report.notes)
    ]
    rules = dict.fromkeys(program.part.rules[rule_number(edge.move)].id for edge in active)
    return Answer(
        "shown", (), any(each.is_guessed for each in lead + cycle), tuple(rules), scenario, counts[len(lead) - 1]
    )
