"""Plays a user's moves, and fills in the steps that have to come between them."""

from fractions import Fraction

from workbench.engine.linear import simple_between
from workbench.engine.traces.replay import ConcreteRun
from workbench.engine.traces.step_wording import describe_move
from workbench.engine.zones.formulas import convex_parts
from workbench.ir.commands import Command
from workbench.model.expressions import Number, variables_in
from workbench.model.traces import Bindings, Move
from workbench.workers.jobs import WorkerError

MAX_STEPS = 5000
MAX_FIRINGS = 500


def play(run: ConcreteRun, move: Move) -> None:
    """Takes a user's move.

    Woken automations run before the next outside move, and a delay goes through each deadline on its way.
    """
    if run.take(move) or (
        move.delay > 0 and wait(run, move.delay) if move.kind == "delay" else _after_due_steps(run, move)
    ):
        return
    raise WorkerError("bad_input", f"Step {len(run.steps)} is not possible: {describe_move(run.network, move)}.")


def skip_turns(run: ConcreteRun, choices: Bindings) -> None:
    """Lets a run that is giving others a turn go on at once, with these outcomes of its unknowns."""
    if sources := run.network.automations:
        names = {name for each in sources.automations.each.values() for name in each.tasks_after_turns()}
        commands = [task.command for task in sources.automations.tasks if task.name in names]
        while any(run.take(run.move_of(each, choices)) for each in sources.urgent(run.store) if each in commands):
            pass


def settle(run: ConcreteRun) -> None:
    """Runs the automations that are woken, the longest waiting first, until none is left."""
    sources, waiting = run.network.automations, dict[Command, None]()
    for _ in range(MAX_FIRINGS):
        if _take_forced_transition(run):
            continue
        urgent = sources.urgent(run.store) if sources else []
        waiting = dict.fromkeys([*(each for each in waiting if each in urgent), *urgent])
        if not (taken := next((each for each in waiting if run.take(run.move_of(each))), None)):
            return
        del waiting[taken]
    raise WorkerError("limit", f"The rules are still waking each other after {MAX_FIRINGS} runs at one instant.")


def expire_due(run: ConcreteRun) -> bool:
    """Ends the timers that are due. Says whether there were any."""
    due = run.network.automations.due(run.store) if run.network.automations else []
    return sum(run.take(run.move_of(command)) for command in due) > 0


def wait(run: ConcreteRun, seconds: Number, most_steps: int = MAX_STEPS) -> bool:
    """Lets the time pass, if it can. What is due at its very end is left to come."""
    end, sources = run.time + seconds, run.network.automations
    while not run.take(Move("delay", delay=end - run.time)):
        if len(run.steps) > most_steps:
            raise WorkerError("limit", f"The delay takes more than {most_steps:,} steps.")
        before = len(run.steps)
        expire_due(run)
        settle(run)
        if len(run.steps) > before:
            continue
        marks = [sources.next_deadline(run.store)] if sources and not run.network.layouts else [*delays(run)[::-1]]
        moves = (Move("delay", delay=Fraction(each)) for each in marks if each and each < end - run.time)
        if not any(map(run.take, moves)) and not _take_timeout(run):
            return False
    return True


def _after_due_steps(run: ConcreteRun, move: Move) -> bool:
    sources = run.network.automations
    if expire_due(run) and run.take(move):
        return True
    if sources and move.fired and move.fired[0].kind == "rule":
        own = (each for each in sources.running_timers(run.store) if each.rule == move.fired[0].id)
        return any(run.take(run.move_of(each.expiry)) and run.take(move) for each in own if each.unknown)
    settle(run)
    return run.take(move)


def _take_forced_transition(run: ConcreteRun) -> bool:
    """Takes a transition that has to come before anything else can happen. Says whether there was one."""
    configurations = run.network.configurations(run.store)
    is_settled = run.network.is_settled(run.store, configurations)
    eager = [command for each in configurations for command in each.reactions(None)]
    return any(run.take(run.move_of(command)) for command in (eager if is_settled else run.commands()))


def _take_timeout(run: ConcreteRun) -> bool:
    """Takes a transition that waits for a clock, where an invariant lets no more time pass."""
    clocks = set(run.network.of_type("clock"))
    unprompted = (command for each in run.network.configurations(run.store) for command in each.unprompted)
    return any(run.take(run.move_of(each)) for each in unprompted if not clocks.isdisjoint(variables_in(each.guard)))


def delays(run: ConcreteRun) -> list[Number]:
    """The delays worth offering.

    They go up to each moment at which a guard or an invariant changes, and a little beyond where that moment is
    excluded.
    """
    network = run.network
    clocks = network.of_type("clock")
    if network.stopped_clocks(run.store).issuperset(clocks):
        return []
    configurations = network.configurations(run.store)
    rates = network.rates(run.store, configurations)
    store = list(run.store)
    for clock in clocks:
        slot = network.encoder.index(clock)
        store[slot] = f"n(sum({network.encoder.read(store[slot] or '').data},product({rates.get(clock, 1)},x(0))))"
    moments: dict[Fraction, bool] = {}
    sources = network.automations
    commands = [each for each in run.commands() if not (sources and each in sources.stimulus_of)]
    for command in (*commands, *network.invariants(run.store, configurations)):
        for case in run.cases(Command("test", command.guard), tuple(store)):
            try:
                rows = [row for part in convex_parts(case.rest, {0: 0}) for row in part if row.terms]
            except WorkerError:
                continue
            for row in rows:
                moment = Fraction(-row.constant, row.terms[0][1])
                moments[moment] = moments.get(moment, False) or row.relation == ">"
    marks = sorted(moment for moment in {Fraction(0), *moments} if moment >= 0)
    found: list[Number] = []
    for earlier, later in zip(marks, [*marks[1:], None], strict=True):
        if moments.get(earlier) or moments.get(later or marks[0]) or len(marks) == 1:
            found.append(simple_between(earlier, later))
        found += [] if later is None else [later]
    return found
