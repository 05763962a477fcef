"""Turns the triggers and waits of automations into listeners and timers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial

from msgspec.structs import replace

from workbench.ir.commands import Command, unsupported
from workbench.ir.constant_folding import guarded
from workbench.ir.lower.control_flow import ControlFlow
from workbench.ir.lower.run_slots import RunSlot
from workbench.ir.lower.symbols import Symbols
from workbench.ir.lower.triggers import Listener, Occasion, Reaction, Watchers, among
from workbench.ir.observations import Did, TimerExpired, TimerStarted
from workbench.ir.tasks import ZERO, Timer
from workbench.language.printing import shortened, show, show_variable
from workbench.model.events import (
    CALENDAR,
    TRIGGER_FROM,
    TRIGGER_TO,
    WEEKDAY,
    Becomes,
    Change,
    Trigger,
    trigger_variables,
)
from workbench.model.expressions import TRUE, UNSET, Compare, Expr, Unknown, Var, all_of, number, variables_in
from workbench.model.footprints import things_followed
from workbench.model.plain import PlainStep
from workbench.model.rules import Rule
from workbench.model.steps import Await, Write

_ONE = number(1)


class Listening:
    """Makes the listeners for triggers and waits. `variables` are those that an unknown template may name."""

    def __init__(self, symbols: Symbols, watchers: Watchers, variables: Callable[[], Iterable[Var]]) -> None:
        self.by_unknown: dict[str, list[tuple[Listener, Expr]]] = {}  # With what else has to hold for it to fire.
        self.conditions: list[Expr] = []
        self.watched: list[Var] = []
        self.lapses: dict[str, list[PlainStep]] = defaultdict(list)  # For each rule, what ends all its holds.
        self._symbols = symbols
        self._watchers = watchers
        self._variables = variables
        self._by_owner: dict[str, list[Var]] = {}
        self._timers: list[Callable[[], Timer]] = []

    def timers(self) -> Iterator[Timer]:
        """The timers of all listeners, which must all have been added."""
        return (make() for make in self._timers)

    def add(self, flow: ControlFlow, name: str, trigger: Trigger, listening: Expr, react: Reaction) -> list[PlainStep]:
        """Adds a trigger's listener, and returns the steps that give up waiting for its state to last."""
        texts: list[str] = []
        named = self._named_in(things_followed(trigger)) if isinstance(trigger, Becomes) else ()
        is_opaque = isinstance(trigger, Becomes) and isinstance(trigger.condition, Unknown)
        if isinstance(trigger, Becomes):
            trigger = replace(trigger, condition=flow.trigger_condition(trigger.condition))
            self.conditions.append(trigger.condition)
            read = variables_in(trigger.condition)
            texts = [self._symbols.unknowns[var] for var in read if var in self._symbols.unknowns]
        elif isinstance(trigger, Change) and trigger.variable in CALENDAR and trigger.variable != WEEKDAY:
            raise unsupported(f"{show_variable(trigger.variable)} changes every second; use 'every' or 'at'.")
        for var in trigger_variables([trigger]):
            if (declared := self._symbols.declarations.get(var)) and declared.type == "clock":
                raise unsupported(f"A trigger cannot follow the clock {show_variable(var)}; use 'wait' or 'after'.")
        self.watched += [trigger.variable] if isinstance(trigger, Change) else []
        listener = Listener(trigger, listening, react, named=named)
        if isinstance(trigger, Change | Becomes) and trigger.hold != 0:
            listener = self._held(flow, name, trigger, listener)
        self._watchers.add(listener)
        self.lapses[flow.rule.id] += listener.lapse
        for text in dict.fromkeys(texts):
            assert isinstance(trigger, Becomes)
            self.by_unknown.setdefault(text, []).append((listener, TRUE if is_opaque else trigger.condition))
        return list(listener.lapse)

    def add_wait(
        self, rule: Rule, name: str, slot: RunSlot, point: int, step: Await, end: Callable[[], list[PlainStep]]
    ) -> None:
        def timer() -> Timer:
            clock = None if step.timeout is None else slot.clock
            due = _due(slot.clock, step.timeout, bool(step.unknown))
            steps = [TimerExpired(name), Did(f"the wait of {rule.title} ends"), *end()]
            expiry = Command("transition", all_of([slot.waits_at(point), due]), steps, event=name, fair=True)
            return Timer(name, rule.id, slot.waiting, number(point), clock, step.timeout, expiry, True, step.unknown)

        self._timers.append(timer)

    def add_shared(self, flow: ControlFlow, name: str, trigger: Trigger, control: Var, react: Reaction) -> None:
        """Adds a listener for any number of runs, which wait while `control` is one. No change cancels their `for`."""
        if isinstance(trigger, Change | Becomes) and (seconds := trigger.hold) != 0:
            end = partial(react, Occasion({}))
            self.add_shared_timer(flow.rule, name, control, seconds, _unknown_length(trigger), end)
            trigger, react = replace(trigger, hold=Fraction(0)), partial(_starting, name, seconds)
        self.add(flow, name, trigger, Compare("==", control, _ONE), react)

    def add_shared_timer(
        self,
        rule: Rule,
        name: str,
        control: Var,
        seconds: Fraction | None,
        unknown: str,
        end: Callable[[], list[PlainStep]],
    ) -> None:
        def timer() -> Timer:
            steps = [Did(f"a wait of {rule.title} may end"), *end()]
            expiry = Command("transition", Compare("==", control, _ONE), steps, event=name)
            return Timer(name, rule.id, control, _ONE, None, seconds, expiry, True, unknown, is_shared=True)

        self._timers.append(timer)

    def _held(self, flow: ControlFlow, name: str, trigger: Change | Becomes, listener: Listener) -> Listener:
        """The listener for a trigger with `for`.

        It starts a timer, and reacts only if the state lasts until that ends.
        """
        symbols, rule, seconds = self._symbols, flow.rule, trigger.hold
        running = symbols.control(rule.id, f"{name} holds", 0, 1)
        clock = None if seconds is None else symbols.clock(f"hold of {name}")
        # With only a source, the state has to stay away from the value that it left.
        stays_away = isinstance(trigger, Change) and trigger.source and not trigger.target
        kept = [var for var in (TRIGGER_FROM, TRIGGER_TO) if var in flow.locals or (stays_away and var == TRIGGER_FROM)]
        cells = {var: symbols.storage(rule.id, f"{name} {var.name}", lasting=True) for var in kept}
        lapse = (Write(running, ZERO), *(Write(cell, UNSET) for cell in cells.values()))

        def start(occasion: Occasion) -> list[PlainStep]:
            steps = _starting(name, seconds, occasion)
            steps += [
                Write(running, _ONE),
                *(Write(cell, occasion.data.get(var, UNSET)) for var, cell in cells.items()),
            ]
            return guarded(Compare("==", running, ZERO), steps + ([Write(clock, ZERO)] if clock else []))

        def timer() -> Timer:
            lasts = self._lasting(trigger)
            is_sure = symbols.unknowns.keys().isdisjoint(variables_in(lasts))
            reaction = listener.react(Occasion(dict(cells)))
            steps = [TimerExpired(name), Did(f"the state has lasted long enough for {rule.title}")]
            steps += [*(reaction if is_sure else guarded(lasts, reaction)), *lapse]  # type: ignore[list-item]
            # A state that no longer held would have stopped the timer. Saying so helps a search from any state.
            tests = [Compare("==", running, _ONE), listener.listening, lasts if is_sure else TRUE]
            guard = all_of([*tests, _due(clock, seconds, seconds is None)])
            expiry = Command("transition", guard, steps, event=name, fair=True)
            return Timer(name, rule.id, running, _ONE, clock, seconds, expiry, False, _unknown_length(trigger))

        self._timers.append(timer)
        return listener._replace(react=start, lapse=lapse, left=cells[TRIGGER_FROM] if stays_away else None)

    @staticmethod
    def _lasting(trigger: Change | Becomes) -> Expr:
        if isinstance(trigger, Becomes):
            return trigger.condition
        if trigger.source and not trigger.target:
            return TRUE
        return among(trigger.variable, trigger.target, trigger.not_target)

    def _named_in(self, things: list[str]) -> tuple[Var, ...]:
        if things and not self._by_owner:
            for var in self._variables():
                self._by_owner.setdefault(var.owner, []).append(var)
        return tuple(var for name in dict.fromkeys(things) for var in self._by_owner.get(name, ()))


def _due(clock: Var | None, seconds: Fraction | None, is_unknown: bool) -> Expr:
    return TRUE if clock is None or seconds is None or is_unknown else Compare("==", clock, number(seconds))


def _starting(timer: str, seconds: Fraction | None, occasion: Occasion) -> list[PlainStep]:
    return [TimerStarted(timer, seconds, occasion.cause, occasion.demands)]


def _unknown_length(trigger: Change | Becomes) -> str:
    """What is not known of the trigger's `for`, if anything."""
    if trigger.hold is not None:
        return ""
    subject = show_variable(trigger.variable) if isinstance(trigger, Change) else shortened(show(trigger.condition))
    return f"how long {subject} has to last"
