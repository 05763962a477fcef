"""Triggers, as steps that follow each write and each event and wake whoever listens."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from workbench.ir.constant_folding import differs, guarded, substituted
from workbench.ir.lower.symbols import Symbols
from workbench.ir.observations import Demands, Woken
from workbench.model.events import TRIGGER_FROM, TRIGGER_TO, At, Becomes, Change, Event, Every, Trigger, event_data
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    Compare,
    Expr,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    variables_in,
)
from workbench.model.plain import Drift, PlainStep, flatten_plain
from workbench.model.rules import Effect
from workbench.model.steps import Write


class Occasion(NamedTuple):
    """What met a trigger."""

    data: Mapping[Var, Expr]  # The values of `trigger.from`, `event.KEY` and the like.
    cause: Var | str = ""
    demands: Demands = ()


Reaction: TypeAlias = Callable[[Occasion], list[PlainStep]]


class Listener(NamedTuple):
    """A trigger of a rule or of one of its waits. The condition of a `Becomes` is in plain form."""

    trigger: Trigger
    listening: Expr
    react: Reaction
    # For a state that has to last: the steps that give it up, and the variable that holds the value that it left.
    lapse: tuple[PlainStep, ...] = ()
    left: Var | None = None
    named: tuple[Var, ...] = ()  # What an unknown part of the condition may depend on.


class _Edit(NamedTuple):
    """A change of some variables: how to read their old and new values, and the constants that they may be given."""

    before: Mapping[Var, Expr]
    after: Mapping[Var, Expr]
    constants: Mapping[Var, frozenset[Value] | None]

    def old(self, var: Var) -> Expr:
        return self.before.get(var, var)

    def new(self, var: Var) -> Expr:
        return self.after.get(var, var)

    def changes(self, variables: Iterable[Var]) -> Expr:
        return any_of(differs(self.old(var), self.new(var)) for var in variables if var in self.constants)


class Watchers:
    """Makes the steps that wake listeners after a write or an event.

    All listeners must be added before the first steps are asked for.
    """

    def __init__(self, symbols: Symbols, effects: Iterable[Effect]) -> None:
        self.by_event: dict[str, list[Listener]] = defaultdict(list)
        self.by_moment: dict[At | Every, list[Listener]] = defaultdict(list)
        self.by_variable: dict[Var, list[Listener]] = defaultdict(list)
        self.by_thing: dict[str, list[Listener]] = defaultdict(list)
        self.readers: dict[Var, list[str]] = defaultdict(list)  # The lazy tasks to which a change is news.
        self._symbols = symbols
        self._undone: dict[Var, list[Effect]] = defaultdict(list)
        self._after_write: dict[Write, list[PlainStep]] = {}
        self._after_event: dict[Hashable, list[PlainStep]] = {}
        for effect in effects:
            if isinstance(effect.cause, Write) and effect.change != "sets":
                self._undone[effect.cause.target].append(effect)

    def add(self, listener: Listener) -> None:
        match trigger := listener.trigger:
            case Event(name):
                self.by_event[name].append(listener)
            case At(seconds, origin):
                self.by_moment[At(seconds, origin)].append(listener)
            case Every(period, offset):
                self.by_moment[Every(period, offset)].append(listener)
            case Change(variable) if trigger.whole and variable.scope == "thing":
                self.by_thing[variable.owner].append(listener)
            case Change(variable):
                self.by_variable[variable].append(listener)
            case Becomes(condition):
                for var in dict.fromkeys((*variables_in(condition), *listener.named)):
                    self.by_variable[var].append(listener)

    def is_watched(self, var: Var) -> bool:
        is_own = var.scope == "thing" and var.owner in self.by_thing
        return is_own or var in self.by_variable or var in self._undone or var in self.readers

    def write(self, write: Write) -> list[PlainStep]:
        """The write, with the steps that wake its listeners."""
        target, value = write.target, write.value
        if not self.is_watched(target):
            return [write]
        if write not in self._after_write:
            # Text compares alike wherever it stands, so it can take the variable's place in the tests.
            if isinstance(value, Value) and not value.is_number and target not in self._undone:
                edit = _Edit({}, {target: value}, {target: frozenset([value])})
                self._after_write[write] = [*self._wakings(edit), write]
            else:
                self._after_write[write] = self.at_once([write])
        return self._after_write[write]

    def at_once(self, steps: Sequence[PlainStep], undoing: tuple[Effect, ...] = ()) -> list[PlainStep]:
        """The steps, which listeners see as one change."""
        constants: dict[Var, frozenset[Value] | None] = {}
        for step in flatten_plain(steps):
            if isinstance(step, Write | Drift) and self.is_watched(step.target):
                known = constants.get(step.target, frozenset())
                value = step.value if isinstance(step, Write) else None
                constants[step.target] = known | {value} if known is not None and isinstance(value, Value) else None
        before = {var: self._symbols.temporary(f"old {len(undoing)}", repr(var), var) for var in constants}
        edit = _Edit(before, {}, constants)
        reactions = [*self._wakings(edit), *self._reversals(edit, undoing)]
        return [*(Write(old, var) for var, old in before.items() if reactions), *steps, *reactions]

    def event(self, name: str, data: Mapping[str, Expr]) -> list[PlainStep]:
        """The steps that wake the listeners of an event with this data."""
        if (occasion := (name, *data.items())) not in self._after_event:
            self._after_event[occasion] = self._hearings(name, data)
        return self._after_event[occasion]

    def _hearings(self, name: str, data: Mapping[str, Expr]) -> list[PlainStep]:
        steps: list[PlainStep] = []
        given = {event_data(key): value for key, value in data.items()}
        for listener in self.by_event.get(name, ()):
            assert isinstance(listener.trigger, Event)
            wanted = [(data.get(key, UNSET), value) for key, value in listener.trigger.data]
            if any(
                isinstance(ours, Value) and ours.kind == theirs.kind == "text" and ours != theirs
                for ours, theirs in wanted
            ):
                continue
            test = substituted(all_of(Compare("==", *pair) for pair in wanted), {})
            if test != FALSE:
                demands = tuple((var, frozenset([value])) for var, value in wanted if isinstance(var, Var))
                steps += guarded(all_of([test, listener.listening]), listener.react(Occasion(given, name, demands)))
        return steps

    def moment(self, moment: At | Every) -> list[PlainStep]:
        reactions = (guarded(each.listening, each.react(Occasion({}))) for each in self.by_moment.get(moment, ()))
        return [step for steps in reactions for step in steps]

    def _wakings(self, edit: _Edit) -> list[PlainStep]:
        listeners: dict[int, tuple[Listener, list[Var]]] = {}
        steps: list[PlainStep] = []
        for var in edit.constants:
            whole = self.by_thing.get(var.owner, ()) if var.scope == "thing" else ()
            for listener in (*self.by_variable.get(var, ()), *whole):
                listeners.setdefault(id(listener), (listener, []))[1].append(var)
            steps += guarded(edit.changes([var]), [Woken(task, var) for task in self.readers.get(var, ())])
        for listener, changed in listeners.values():
            if isinstance(listener.trigger, Change):
                steps += self._change(listener, listener.trigger, edit, changed)
            elif isinstance(listener.trigger, Becomes):
                steps += self._crossing(listener, listener.trigger.condition, edit, changed)
        return steps

    def _change(self, listener: Listener, trigger: Change, edit: _Edit, changed: list[Var]) -> Iterator[PlainStep]:
        var = trigger.variable
        old, new = edit.old(var), edit.new(var)
        if listener.lapse:
            ended = Compare("==", new, listener.left) if listener.left else TRUE
            yield from guarded(all_of([edit.changes([var]), ended]), listener.lapse)
        given = edit.constants.get(var) if changed == [var] else None
        if given is not None and trigger.target and not _may_meet(given, trigger.target):
            return
        met = (among(new, trigger.target, trigger.not_target), among(old, trigger.source, trigger.not_source))
        test = all_of([*(substituted(each, {}) for each in met), edit.changes(changed), listener.listening])
        if test != FALSE:
            wanted = ((new, trigger.target), (old, trigger.source))
            demands = tuple((each, _amounts(values)) for each, values in wanted if values and isinstance(each, Var))
            demands += ((var, _amounts([new])),) if isinstance(new, Value) else ()
            yield from guarded(
                test, listener.react(Occasion({TRIGGER_FROM: old, TRIGGER_TO: new}, changed[0], demands))
            )

    def _crossing(self, listener: Listener, condition: Expr, edit: _Edit, changed: list[Var]) -> Iterator[PlainStep]:
        unknowns = self._symbols.unknowns
        read = variables_in(condition)
        # An unknown test may come out differently before and after the change.
        earlier = {var: self._symbols.earlier(var) for var in read if var in unknowns}
        was, now = substituted(condition, {**earlier, **edit.before}), substituted(condition, edit.after)
        is_news = edit.changes(changed) if earlier else TRUE
        if listener.lapse:
            yield from guarded(all_of([is_news, negation(now)]), listener.lapse)
        test = all_of([is_news, now, negation(was), listener.listening])
        if test != FALSE:
            first = next((var for var in read if var not in unknowns), changed[0])
            occasion = Occasion({TRIGGER_FROM: edit.old(first), TRIGGER_TO: edit.new(first)}, changed[0])
            yield from guarded(test, listener.react(occasion))

    def _reversals(self, edit: _Edit, undoing: tuple[Effect, ...]) -> Iterator[PlainStep]:
        """The steps that move a reading back when the value that raised or lowered it ends."""
        for var in edit.constants:
            for effect in self._undone.get(var, ()):
                assert isinstance(effect.cause, Write)
                value, target = effect.cause.value, effect.target
                if effect not in undoing and edit.constants[var] != frozenset([value]):
                    ended = all_of([Compare("==", edit.old(var), value), differs(var, value)])
                    back = Drift(target, self._symbols.reading(target), effect.change == "lowers")
                    yield from guarded(ended, self.at_once([back], (*undoing, effect)))


def among(value: Expr, wanted: Sequence[Value], unwanted: Sequence[Value]) -> Expr:
    """The test of a trigger's `to` and `to not`, or of its `from` and `from not`."""
    wanted_test, unwanted_test = (
        any_of(Compare("==", value, each) for each in listed) for listed in (wanted, unwanted)
    )
    return all_of([wanted_test if wanted else TRUE, negation(unwanted_test)])


def _may_meet(given: Iterable[Value], wanted: Iterable[Value]) -> bool:
    return not _amounts(given).isdisjoint(_amounts(wanted))


def _amounts(values: Iterable[Value]) -> frozenset[Value]:
    """The values with every number in one spelling."""
    return frozenset(Value("real", each.data) if each.is_number else each for each in values)
