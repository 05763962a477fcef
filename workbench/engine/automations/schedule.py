"""Gives a path exact times, which makes it a scenario."""

from fractions import Fraction

from workbench.engine.automations.calendar import CLOCK
from workbench.engine.automations.exploration import WATCH, Edge, Exploration
from workbench.engine.automations.program import Program
from workbench.engine.automations.stepper import rule_number
from workbench.model.events import DAY, TIME_OF_DAY
from workbench.model.expressions import TRUE, Number, Value, Var, number
from workbench.model.refs import Ref
from workbench.model.traces import Move, Scenario
from workbench.workers.jobs import WorkerError

CHOICE = Var("hidden", "", "choice")  # Which of a rule's several wakings runs.

_GAPS: tuple[Number, ...] = (10, 1, Fraction(1, 10), *(Fraction(1, 10**digits) for digits in (2, 3, 6, 12)))


def timer_variable(timer: str, program: Program) -> Var:
    """A name for the timer that does not depend on how the rules are numbered."""
    if "(" not in timer:
        return Var("hidden", "", timer)
    rule = rule_number(timer)
    return Var("hidden", program.part.rules[rule].id, timer.replace(f"({rule}", "(", 1))


def firing(move: str, moves: tuple[str, ...], program: Program) -> Move:
    rule = rule_number(move)
    choice = [each for each in moves if rule_number(each) == rule].index(move)
    return Move(
        "fire", (Ref("rule", program.part.rules[rule].id),), values=((CHOICE, number(choice)),) if choice else ()
    )


def scenario_of(path: list[Edge], exploration: Exploration, start: dict[Var, Value]) -> tuple[Scenario, list[int]]:
    """Also gives, for each edge, the number of moves up to and including it."""
    program, calendar = exploration.program, exploration.calendar
    times, first_deadlines = _times(path, exploration.eager)
    start = dict(start)
    if calendar.matters:
        phase = path[0].node.phase
        time = phase.start + calendar.length(phase) - first_deadlines[CLOCK]
        start |= calendar.values(phase) | {TIME_OF_DAY: number(time % DAY)}
        start |= {
            var: number(start[var].data + time - phase.start) for var in start if var.name.startswith("since_sun")
        }
    start |= {timer_variable(name, program): number(first_deadlines[name]) for name in calendar.pulses}
    moves: list[Move] = []
    counts = [0]
    for index, edge in enumerate(path[1:], 1):
        start |= {var: value for var, value in edge.outcome.guesses if var in program.variables}
        guesses = tuple((var, value) for var, value in edge.outcome.guesses if var not in program.variables)
        delay = Fraction(times[index] - times[index - 1])
        if not edge.instant:
            report = path[index - 1].outcome.report
            move = firing(edge.move, report.urgent + report.optional, program)
            moves.append(Move("fire", move.fired, values=move.values + guesses))
        elif edge.stimulus is None:
            timers = tuple((timer_variable(timer, program), TRUE) for timer in edge.due)
            moves.append(Move("delay", values=timers + guesses, delay=delay))
        else:
            moves += [Move("delay", delay=delay)] if delay else []
            way, value = edge.stimulus
            if isinstance(way, str):
                moves.append(Move("input", event=way, values=guesses))
            elif value is not None:
                moves.append(Move("input", values=((way, value), *guesses)))
        counts.append(len(moves))
    written = {
        program.encoder.variables[int(note[2])]: program.encoder.decode(note[3])
        for edge in path[::-1]
        for note in edge.outcome.report.notes[::-1]
        if note[0] == "wrote"
    }
    for var in program.variables:  # Any value will do, and one that the run changes reads best.
        start.setdefault(var, min(program.values(var), key=lambda value: value == written.get(var)))
    return Scenario(tuple(start.items()), tuple(moves)), counts


def _times(path: list[Edge], eager: bool) -> tuple[list[Number], dict[str, Number]]:
    """The moment of each edge, and the deadlines of the root's timers. Events keep clear of each other."""
    constraints: list[tuple[int, int, Number, bool]] = []  # The second moment is that much later, or more.
    deadlines: dict[str, int] = {}
    first: dict[str, int] = {}
    count = len(path)
    for index, edge in enumerate(path):
        if index:
            running = path[index - 1].node.deadlines.timers
            timed = edge.instant and any(timer in running for timer in edge.due)
            at_once = not edge.instant or (eager and bool(path[index - 1].outcome.report.optional))
            constraints.append((index - 1, index, 0, not at_once and not timed and index > 1))
            if at_once:
                constraints.append((index, index - 1, 0, False))
            for timer in running if edge.instant else ():
                constraints.append((index, deadlines[timer], 0, timer not in edge.due and timer != WATCH))
                if timer in edge.due:
                    constraints.append((deadlines[timer], index, 0, False))
        for timer, earliest, latest in edge.starts:
            deadlines[timer], count = count, count + 1
            constraints += [(index, deadlines[timer], earliest, False), (deadlines[timer], index, -latest, False)]
        first = first if index else dict(deadlines)
    # Fractions are slow, and most distances are whole.
    constraints = [(one, two, int(by) if by.denominator == 1 else by, apart) for one, two, by, apart in constraints]
    for gap in _GAPS:
        moments: list[Number] = [0] * count
        distances = [(one, two, by + gap if apart else by) for one, two, by, apart in constraints]
        for _ in range(count + 1):
            settled = True
            for earlier, later, distance in distances:
                if (least := moments[earlier] + distance) > moments[later]:
                    moments[later], settled = least, False
            if settled:
                return [each - moments[0] for each in moments], {
                    name: moments[at] - moments[0] for name, at in first.items()
                }
    raise WorkerError("crash", "A path could not be given exact times.")
