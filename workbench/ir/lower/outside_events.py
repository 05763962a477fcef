"""What the outside world can do between two instants: change an input, or send an event."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from workbench.ir.commands import Command
from workbench.ir.constant_folding import differs, guarded
from workbench.ir.lower.automations import Automations
from workbench.ir.lower.disturbances import Disturbances
from workbench.ir.lower.triggers import Occasion
from workbench.ir.observations import Did
from workbench.ir.tasks import ZERO, Stimulus
from workbench.language.printing import shortened
from workbench.model.event_sources import EventSources
from workbench.model.events import START, Change, Event, event_data
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Var, all_of, number
from workbench.model.footprints import reads, triggers_of
from workbench.model.plain import PlainStep
from workbench.model.project import Project
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Raise, Write, flatten

OTHER_ATTRIBUTE = "other_attribute"  # Of a Thing that can update through a property that no rule names.


class Outside:
    def __init__(self, automations: Automations, inputs: Iterable[Var]) -> None:
        self._automations = automations
        self._symbols = automations.symbols
        self.disturbances = Disturbances(automations)
        self._changes: dict[Var, Stimulus] = {}
        self.inputs = list(inputs)
        self.inputs += self._unnamed_attributes(set(self.inputs))
        self.data: dict[str, dict[Var, Var]] = {}  # For each event, the free variable for each `event.KEY`.
        internal = _internal_events(automations.project)
        keys = _keys_by_event(automations.project.rules)
        if circumstances := automations.project.circumstances:
            keys.setdefault(START, {})
            internal |= set() if circumstances.restarts else {START}
        self.events = {name: self._event(name, keys[name]) for name in keys if name not in internal}
        self.guesses = dict(self._unknown_triggers())
        self.events |= self.guesses

    def change(self, var: Var) -> Stimulus:
        if var not in self._changes:
            new = self.first_value(var)
            allowed, noted = self.disturbances.change(var, new)
            steps = [*self._automations.new_instant, *noted, *self._automations.by_hand(Write(var, new))]
            guard = all_of([differs(var, new), allowed])
            command = Command("transition", guard, self._symbols.tidied(steps), event=f"change {var!r}")
            self._changes[var] = Stimulus(command, var, new)
        return self._changes[var]

    def first_value(self, var: Var) -> Var:
        """The free variable for a value of the input. Beside automations, an enumeration is never unset."""
        new, declarations = self._symbols.choice(f"new {var!r}", var), self._symbols.declarations
        is_listed = new in declarations and declarations[new].type == "enumeration" and declarations[new].values
        if is_listed and (self._automations.each or self._automations.project.beside_automations):
            declarations[new] = replace(declarations[new], initial=declarations[new].listed[0])
        return new

    def heard(self, name: str) -> list[PlainStep]:
        """The steps that tell the automations of an event from outside, with any data."""
        data: Mapping[str, Expr] = {var.name: free for var, free in self.data.get(name, {}).items()}
        return [*self._automations.new_instant, *self._automations.watchers.event(name, data)]

    def _event(self, name: str, keys: Iterable[str]) -> Stimulus:
        self.data[name] = {event_data(key): self._symbols.choice(f"{key} of {name}") for key in keys}
        guard: Expr = TRUE
        steps = self.heard(name)
        if name == START and self._automations.project.circumstances:
            steps = [*self.disturbances.restart(), *steps]
        elif name == START:  # A second start would be a restart, which no run survives.
            has_started = self._symbols.control("", "has started", 0, 1)
            guard, steps = Compare("==", has_started, ZERO), [Write(has_started, number(1)), *steps]
        return Stimulus(Command("transition", guard, self._symbols.tidied(steps), event=name))

    def _unknown_triggers(self) -> Iterator[tuple[str, Stimulus]]:
        """A stimulus for each unknown trigger, which can also become true at a moment of its own."""
        for text, listeners in self._automations.listening.by_unknown.items():
            steps: list[PlainStep] = [Did(f"{shortened(text)} (unknown to us) becomes true")]
            steps += self._automations.new_instant
            for listener, condition in listeners:
                steps += guarded(all_of([listener.listening, condition]), listener.react(Occasion({})))
            name = f"unknown {text}"
            yield name, Stimulus(Command("transition", TRUE, steps, event=name))

    def _unnamed_attributes(self, inputs: set[Var]) -> Iterator[Var]:
        for thing, listeners in self._automations.watchers.by_thing.items():
            if any(isinstance(each.trigger, Change) and each.trigger.variable in inputs for each in listeners):
                var = Var("thing", thing, OTHER_ATTRIBUTE)
                self._symbols.declarations.setdefault(var, Variable(var, "boolean", initial=FALSE, input=True))
                yield from [] if var in inputs else [var]


def _awaited(rule: Rule) -> list[Event]:
    return [each for each in triggers_of(rule) if isinstance(each, Event)]


def _keys_by_event(rules: Iterable[Rule]) -> dict[str, dict[str, None]]:
    """The events that rules listen for, each with the keys of its data that they can tell."""
    keys: dict[str, dict[str, None]] = defaultdict(dict)
    for rule in rules:
        for trigger in _awaited(rule):
            keys[trigger.name].update((key, None) for key, _ in trigger.data)
        if starts := [each.name for each in rule.on if isinstance(each, Event)]:
            read = {var.name: None for var in reads(rule) if var == event_data(var.name)}
            for name in starts:
                keys[name] |= read
    return keys


def _internal_events(project: Project) -> set[str]:
    """The events that cannot come from outside: they are declared internal, or only pass between helper rules."""
    raisers: dict[str, list[Rule]] = defaultdict(list)
    listeners: dict[str, list[Rule]] = defaultdict(list)
    for rule in project.rules:
        for step in flatten(rule.then):
            if isinstance(step, Raise):
                raisers[step.event].append(rule)
        for trigger in _awaited(rule):
            listeners[trigger.name].append(rule)

    def is_private(name: str) -> bool:
        ours, theirs = raisers[name], listeners[name]
        helped = {each.origin for each in ours}
        return all(each.passive for each in ours) or all(
            each.origin or each.passive or each.id in helped for each in theirs
        )

    sources = EventSources(project) if project.events or project.machines else None
    declared = {each.name for each in project.events}
    return {
        name
        for name in listeners
        if (name in raisers and is_private(name))
        or (sources and (name in declared or name in sources.awaited) and not sources.comes_from_outside(name))
    }
