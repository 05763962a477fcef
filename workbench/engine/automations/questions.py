"""Searches for the goal of each question."""

from collections.abc import Iterator

from workbench.engine.automations.cycles import components
from workbench.engine.automations.exploration import Edge, Exploration, breadth_first
from workbench.engine.automations.program import Program
from workbench.engine.automations.replay import Player
from workbench.engine.automations.schedule import scenario_of
from workbench.engine.automations.stepper import Stepper, TooLarge, rule_number
from workbench.model.traces import Trace
from workbench.workers.automations import QUIET, Answer, Ask, Question, Replay
from workbench.workers.jobs import WorkerError

MAX_MOVES = 60_000


def answer_all(job: Ask) -> list[Answer]:
    return list(map(answer, job.questions))


def answer(question: Question) -> Answer:
    """A way to the goal that needs no guess at anything unknown is looked for first."""
    program = Program(question.part)
    stepper = Stepper(program, _goal(question, program), MAX_MOVES)
    exploration = Exploration(stepper, question.later)
    exploration.stops_clock = question.goal == "loop"
    search = _loop if question.goal == "loop" else _goal_state
    try:
        found = search(question, exploration)
        if found.status == "refuted" and stepper.withheld:
            stepper.guessing = True
            found = search(question, exploration)
    except TooLarge:
        return Answer("limit")
    return found


def replay(job: Replay) -> Trace:
    question, found = job.question, job.answer
    assert found.scenario is not None
    program = Program(question.part)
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


def _goal(question: Question, program: Program) -> str:
    if question.goal == "loop":
        return "anything"
    arguments = [program.numbers[rule] for rule in question.rules]
    arguments += [program.encoder.index(question.variable)] if question.variable else []
    return f"{question.goal}({','.join(map(str, arguments))})"


def _armed(question: Question, program: Program) -> list[int]:
    level = (rule.id for rule in question.part.rules if not rule.on)
    return [program.numbers[rule] for rule in level if rule in question.rules or QUIET in question.first]


def _goal_state(question: Question, exploration: Exploration) -> Answer:
    stepper = exploration.stepper

    def successors(edge: Edge) -> Iterator[Edge]:
        return iter(()) if edge.outcome.report.verdict == "preempted" else exploration.successors(edge)

    attempt = None
    openings = exploration.openings(question.first, _armed(question, exploration.program), question.further)
    for edge in breadth_first(openings, successors, stepper):
        verdict = edge.outcome.report.verdict
        if verdict[0] == "shown":
            values = tuple(map(exploration.program.encoder.decode, verdict[1:]))
            return Answer("shown", values, stepper.guessing, scenario=scenario_of(edge.path(), exploration, {})[0])
        if question.goal == "starts" and not attempt and not edge.instant:
            attempt = edge
    return Answer("refuted", scenario=scenario_of(attempt.path(), exploration, {})[0] if attempt else None)


def _loop(question: Question, exploration: Exploration) -> Answer:
    """A cycle counts if a rule is woken in it, and nothing in it comes from outside."""

    def wakes(edge: Edge) -> bool:
        return edge.node.budget == 0 and any(note[0] == "woke" for note in edge.outcome.report.notes)

    stepper, program = exploration.stepper, exploration.program
    openings = exploration.openings(question.first, _armed(question, program), question.further)
    for component in components(openings, exploration.successors, stepper, wakes):
        if waking := [edge for edges in component.edges.values() for edge in edges if wakes(edge)][:1]:
            lead, cycle = component.entry.path(), component.tour(waking)
            scenario, counts = scenario_of(lead + cycle, exploration, {})
            active = [
                edge
                for edge in cycle
                if not edge.instant and all(note[0] != "declined" for note in edge.outcome.report.notes)
            ]
            rules = dict.fromkeys(program.part.rules[rule_number(edge.move)].id for edge in active)
            return Answer("shown", (), stepper.guessing, tuple(rules), scenario, counts[len(lead) - 1])
    return Answer("refuted")
