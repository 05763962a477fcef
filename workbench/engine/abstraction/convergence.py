"""What each variable can be given in one instant, worked out without trying the orders of its tasks.

Switches that mirror each other run in very many orders, and all of them only ever pass one value on.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.evaluation import Held, Valuation
from workbench.engine.abstraction.model import AbstractModel
from workbench.ir.dependencies import Action
from workbench.ir.observations import TimerStarted, Woken

Written = dict[int, set[str]]


def writes_by_instant(model: AbstractModel, roots: Collection[Action], always: Collection[Action]) -> Iterator[Written]:
    """For each way to begin an instant, all that its tasks can write. Raises EffortError if it cannot tell."""
    if model.machines or model.counters or any(each.kind == "summary" for each in model.cone.steps):
        raise EffortError
    if any(each.kind == "tick" for each in roots if each in model.cone.steps):
        raise EffortError
    names = {each.name: each for each in roots if each in model.cone.steps}
    for root in names.values():
        for case in _after(model, root, Valuation({})):
            # A lone timer begins an instant of its own, which is looked at with its root. Two could end together.
            timers = {each.timer for each in case.marks if isinstance(each, TimerStarted) and each.seconds != 0}
            if len(timers) == 1 and timers <= names.keys() and root.kind == "stimulus":
                case.marks = tuple(each for each in case.marks if getattr(each, "timer", None) not in timers)
            yield _Instant(model, case).writes(each for each in always if each in model.cone.steps)


class _Instant:
    def __init__(self, model: AbstractModel, begun: Valuation) -> None:
        self._model = model
        self._evaluator = evaluator = model.evaluator
        self._begun = begun
        self._base = {slot: held for slot, held in begun.values.items() if slot not in evaluator.defaults}
        self._written: Written = defaultdict(set)
        # Each task, with its own flags and with what the step that woke it had just written.
        self._wakings: dict[tuple[Action, frozenset[tuple[int, Held]]], None] = {}

    def writes(self, always: Iterable[Action]) -> Written:
        self._wakings.update(((each, frozenset()), None) for each in always)
        self._note_wakings(self._begun, None)
        self._note_writes(self._begun, [slot for slot in self._begun.changed if slot in self._evaluator.defaults])
        size = None
        while size != (size := (len(self._wakings), sum(map(len, self._written.values())))):
            for action, known in list(self._wakings):
                for case in _after(self._model, action, self._valuation(dict(known))):
                    self._note_writes(case, case.changed)
                    self._note_wakings(case, action)
        return self._written

    def _note_writes(self, case: Valuation, slots: Iterable[int]) -> None:
        for slot in slots:
            if isinstance(term := case.values.get(slot) or self._evaluator.defaults.get(slot), str):
                self._written[slot].add(term)

    def _valuation(self, known: dict[int, Held]) -> Valuation:
        """The set of states in which a task may run. Whatever some task writes may have been written since."""
        evaluator, case = self._evaluator, Valuation(self._base | known)
        for slot in self._model.volatile_slots:
            case.values.pop(slot, None)
        for slot, terms in self._written.items():
            if slot not in evaluator.defaults and slot in case.values:
                options, candidates = {*evaluator.options(slot, case.values[slot]), *terms}, evaluator.terms(slot)
                if not options.issubset(candidates):
                    raise EffortError
                case.values[slot] = sum(1 << at for at, term in enumerate(candidates) if term in options)
        return case

    def _note_wakings(self, case: Valuation, actor: Action | None) -> None:
        actions, evaluator = self._model.actions, self._evaluator
        if case.constraints or any(isinstance(each, TimerStarted) for each in case.marks):
            raise EffortError
        woken = [actions[each.task] for each in case.marks if isinstance(each, Woken)]
        woken += [actor] if actor and actor.flag and evaluator.slot(actor.flag) in case.values else []
        for action in woken:
            own = (slot for slot in case.values if slot in evaluator.defaults)
            slots = [slot for slot in own if evaluator.encoder.variables[slot].owner == action.rule]
            slots += [slot for slot in case.changed if slot in case.values and slot not in evaluator.defaults]
            self._wakings[action, frozenset((slot, case.values[slot]) for slot in slots)] = None


def _after(model: AbstractModel, action: Action, case: Valuation) -> list[Valuation]:
    compiled = model.compiled(action.command, action)
    cases = compiled.take(compiled.guard(case)[0])
    if model.evaluator.effort > model.evaluator.most_effort:
        raise EffortError
    for each in cases:
        if any("x(" in held for held in each.values.values() if isinstance(held, str)):
            raise EffortError
    return cases
