"""Cascades that only spread one value for each variable, as mirrors do. In any order, they neither race nor loop.

Each waking is tried once and alone, so the work grows with the number of rules and not with the number of their orders.
"""

from functools import lru_cache

from workbench.engine.automations.exploration import Edge, Exploration
from workbench.engine.automations.program import Program
from workbench.engine.automations.stepper import Outcome, Report, Stepper, TooLarge
from workbench.model.traces import Bindings
from workbench.workers.automations import Slice

_FEW_RULES = 4  # Their orders are searched sooner.
_MOVES_PER_RULE = 200


def is_harmless(exploration: Exploration, edge: Edge) -> bool:
    """Whether the edge begins such a cascade, with nothing else under way."""
    part, report = exploration.program.part, edge.outcome.report
    if len(part.rules) <= _FEW_RULES or part.effects or not (report.urgent and _only_wakes(report)):
        return False
    earlier: Bindings = ()
    at = edge
    while at.before and not at.instant:  # The cascade may begin after a few runs that had no choice of order.
        if len(at.before.outcome.report.urgent) != 1:
            return False
        earlier, at = _writes(exploration.program, at.outcome) + earlier, at.before
    calendar = exploration.calendar
    time = tuple((var, calendar.tested(edge.node.phase)[var]) for var in calendar.variables)
    return _trial(part).settles(report.urgent, _writes(exploration.program, edge.outcome), earlier, time)


class _Trial:
    def __init__(self, part: Slice) -> None:
        self._stepper = Stepper(Program(part), "anything", 0)
        self._stepper.guessing = True
        self._answers: dict[tuple[object, ...], bool] = {}

    def settles(self, woken: tuple[str, ...], cause: Bindings, earlier: Bindings, time: Bindings) -> bool:
        if (key := (woken, cause, earlier, time)) not in self._answers:
            self._stepper.left = _MOVES_PER_RULE * len(self._stepper.program.part.rules)
            try:
                self._answers[key] = self._spreads(*key)
            except TooLarge:
                self._answers[key] = False
        return self._answers[key]

    def _spreads(self, woken: tuple[str, ...], cause: Bindings, earlier: Bindings, time: Bindings) -> bool:
        """A woken rule can rely on the writes that woke it, as long as rules give no variable a second value.

        Only what came from outside may be overwritten, so the rules that it woke are also tried with the new value.
        """
        stepper = self._stepper
        given = dict(earlier)
        if len(given) != len(set(earlier)):
            return False
        pending = [(cause, job) for job in woken]
        seen = set()
        while pending:
            known, job = waking = pending.pop()
            if waking in seen:
                continue
            seen.add(waking)
            for outcome in stepper.outcomes(stepper.state_with(dict(time + known), (job,)), job):
                writes = _writes(stepper.program, outcome)
                if not _only_wakes(outcome.report) or any(given.setdefault(var, new) != new for var, new in writes):
                    return False
                pending += [(writes, each) for each in outcome.report.urgent]
                pending += [(((var, new),), each) for var, new in writes if var in dict(cause) for each in woken]
        return True


_trial = lru_cache(maxsize=16)(_Trial)  # Every pair of mirrors asks about the same rules.


def _only_wakes(report: Report) -> bool:
    return (
        not (report.timers or report.listening or report.optional)
        and all(each.startswith("woken") for each in report.urgent)
        and not any(note[0] in ("raised", "marked") for note in report.notes)
    )


def _writes(program: Program, outcome: Outcome) -> Bindings:
    notes = (each for each in outcome.report.notes if each[0] == "wrote")
    return tuple((program.encoder.variables[int(each[2])], program.encoder.decode(each[3])) for each in notes)
