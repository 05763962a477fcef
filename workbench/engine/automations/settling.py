"""Cascades that only spread one value for each variable, as mirrors do. In any order, they neither race nor loop.

Each waking is tried once and alone, so the work grows with the number of rules and not with the number of their orders.
"""

from functools import lru_cache

from workbench.engine.automations.exploration import Exploration
from workbench.engine.automations.program import Program
from workbench.engine.automations.stepper import Outcome, Stepper, TooLarge
from workbench.model.events import TIME_OF_DAY
from workbench.model.expressions import Value, Var
from workbench.model.traces import Bindings
from workbench.workers.automations import Slice, Stimulus

_FEW_RULES = 4  # Their orders are searched sooner.
_MOVES_PER_RULE = 200


@lru_cache(maxsize=64)  # Every pair of mirrors asks about the same rules.
def unsettling(part: Slice, ways: tuple[Stimulus, ...]) -> tuple[Stimulus, ...]:
    """Those of the ways that may lead to anything else."""
    if len(part.rules) <= _FEW_RULES:
        return ways
    program = Program(part)
    stepper = Stepper(program, "anything", _MOVES_PER_RULE * len(part.rules))
    exploration = Exploration(stepper, ())
    if program.is_timed or part.effects or exploration.calendar.variables or not all(rule.on for rule in part.rules):
        return ways
    stepper.guessing = True
    try:
        return tuple(
            way
            for way in ways
            if way == TIME_OF_DAY or not all(_spreads(stepper, move) for move, _ in exploration.stimuli([way]))
        )
    except TooLarge:
        return ways


def _spreads(stepper: Stepper, opening: str) -> bool:
    """A woken rule can rely on the writes that woke it, as long as rules give no variable a second value.

    Only what came from outside may be overwritten, so the rules that it woke are also tried with the new value.
    """
    first = list(stepper.outcomes(stepper.state_with({}, ()), opening))
    woken = dict.fromkeys(job for each in first for job in each.report.urgent)
    outside = dict(_writes(stepper, first[0])) if first else {}
    given: dict[Var, Value] = {}
    pending = [(tuple(outside.items()), job) for job in woken]
    seen = set()
    while pending:
        known, job = waking = pending.pop()
        if waking in seen:
            continue
        seen.add(waking)
        for outcome in stepper.outcomes(stepper.state_with(dict(known), (job,)), job):
            writes = _writes(stepper, outcome)
            if (
                any(given.setdefault(var, value) != value for var, value in writes)
                or any(note[0] in ("raised", "marked") for note in outcome.report.notes)
                or not all(each.startswith("woken") for each in outcome.report.urgent)
            ):
                return False
            pending += [(writes, each) for each in outcome.report.urgent]
            pending += [(((var, value),), each) for var, value in writes if var in outside for each in woken]
    return True


def _writes(stepper: Stepper, outcome: Outcome) -> Bindings:
    encoder = stepper.program.encoder
    notes = (each for each in outcome.report.notes if each[0] == "wrote")
    return tuple((encoder.variables[int(each[2])], encoder.decode(each[3])) for each in notes)
