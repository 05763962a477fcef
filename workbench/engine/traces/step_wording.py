"""What each step of a run says."""

from collections.abc import Callable, Iterator

from workbench.engine.maude.encoding import Encoder, bindings_in, store_term
from workbench.engine.maude.interpreter import evaluate, items
from workbench.engine.network import Network, Store
from workbench.ir.commands import Command
from workbench.ir.footprint import Footprint
from workbench.ir.observations import Did, Pushed, Reported, Requested, RunChanged, is_argument
from workbench.language.narration import show_elapsed, show_held
from workbench.language.printing import quote, shortened, show_event, show_value, show_variable
from workbench.model.expressions import TRUE, UNSET, Expr, Value, Var, variables_in
from workbench.model.plain import Observation, PlainStep, flatten_plain
from workbench.model.traces import Bindings, Move

_FIRST_NOTE = 10**9  # Past the number of any variable.
_OPEN_QUESTIONS = ("how ", "what ", "where ", "which ")
_MOST_DEEDS = 12
_STAGES = {
    "declined": "does not run, since its condition is false",
    "dropped": "ignores the event, since it is still running",
    "queued": "puts a run in its queue",
}


def describe(network: Network, command: Command) -> str:
    if network.automations and (stimulus := network.automations.stimulus_of.get(command)):
        return f"{show_variable(stimulus.variable)} changes" if stimulus.variable else f"event {command.event}"
    return describe_move(network, Move("fire", command.fired, command.event))


def describe_move(network: Network, move: Move) -> str:
    """Describes a move in words that need no knowledge of the state."""
    if move.kind == "delay":
        return f"{show_elapsed(move.delay)} pass{'es' * (move.delay in (1, 60, 3600))}"
    if move.kind == "input":
        values = [(var, show_held(var, value)) for var, value in move.values if var.scope != "hidden"]
        if not move.event:
            return ", ".join(f"{show_variable(var)} becomes {value}" for var, value in values)
        data = ", ".join(f"{var.name} = {value}" for var, value in values)
        return f"event {show_event(move.event)}" + (f" ({shortened(data)})" if data else "")
    if move.fired and move.fired[0].kind == "rule":
        calls = network.calls.get(move.fired[0].id)
        return f"{quote(move.fired[0].id)} fires" + (f", and calls {', '.join(calls)}" if calls else "")
    if not move.fired:
        is_duty = any(move.event == duty.description for each in network.layouts for duty, _ in each.duties)
        return move.event if is_duty else f"{move.event} has no effect"
    arrows = []
    for ref in move.fired:
        transition = network.transition(ref)
        targets = ", ".join(transition.targets or (transition.source,)) if transition else ""
        owner = f"{ref.owner}: " if len(network.layouts) > 1 else ""
        arrows.append(f"{owner}{transition.source} → {targets}" if transition else quote(ref.id))
    is_channel = any(channel.name == move.event for channel in network.project.channels)
    return (f"{move.event if is_channel else show_event(move.event)}: " if move.event else "") + "; ".join(arrows)


def tell(network: Network, move: Move, command: Command, store: Store) -> str:
    """What an automation, a timer or the calendar does in a store in which all its choices are made."""
    assert network.automations is not None
    titles = network.automations.titles
    if not move.fired:
        told = (each.text for each in command.steps if isinstance(each, Did))
        return "; ".join(told) or describe_move(network, move)
    if move.fired[0].kind != "rule" or (rule := move.fired[0].id) not in titles:
        return describe_move(network, move)
    passed = list(Observer(network, command).passed(store))
    deeds = [text for each, value in passed if (text := _deed(each, value, rule, titles))]
    if len(deeds) > _MOST_DEEDS + 1:
        deeds[_MOST_DEEDS:] = [f"and {len(deeds) - _MOST_DEEDS} more"]
    has_started = any(isinstance(each, RunChanged) and each.stage == "started" for each, _ in passed)
    text = f"{titles[rule]} {', '.join(deeds) or ('runs' if has_started else 'goes on')}"
    reports = [_report(each.target, value) for each, value in passed if isinstance(each, Reported)]
    text = ", ".join(reports) if reports and len(reports) == len(deeds) else text  # The world has no name.
    return f"{text} ({guesses})" if (guesses := _guesses(network, move.values)) else text


def _report(target: Var, value: Value) -> str:
    return f"{show_variable(target)} becomes {show_value(value)}"


def _deed(observation: Observation, value: Value, rule: str, titles: dict[str, str]) -> str:
    match observation:
        case Requested(target=target) if is_argument(target):
            return f"passes {show_value(value)} as {target.name}"
        case Requested(target=target):
            return f"sets {show_variable(target)} to {show_value(value)}"
        case Reported(target):
            return f"reports {show_variable(target)} as {show_value(value)}"
        case Pushed(target=target, rises=rises):
            return f"{'raises' if rises else 'lowers'} {show_variable(target)}"
        case Did(text):
            return text
        case RunChanged(other, "cancelled"):
            return "cancels its waiting run" if other == rule else f"cancels the waiting run of {titles[other]}"
        case RunChanged(_, stage):
            return _STAGES.get(stage, "")
    return ""


def _guesses(network: Network, values: Bindings) -> str:
    """What the step takes the unknowns to be. Of one that is worded as an open question, a truth says nothing."""
    unknowns, assumed, questions = network.vocabulary.unknowns, dict[str, None](), dict[str, None]()
    for var, value in (each for each in values if each[0] in unknowns):
        text, shown = unknowns[var], "false" if value == UNSET else show_value(value)
        if text.startswith("whether "):
            assumed[f"{'' if value == TRUE else 'it is not so that '}{shortened(text.removeprefix('whether '))}"] = None
        elif text.startswith(_OPEN_QUESTIONS):
            questions[shortened(text)] = None
        else:
            assumed[f"{shortened(text)} is {shown}"] = None
    parts = ("assuming that", assumed), ("depending on", questions)
    return "; ".join(f"{lead} {' and '.join(listed)}" for lead, listed in parts if listed)


class _NotingEncoder(Encoder):
    """Encodes each observation as a write to a variable of its own, so that Maude says which ones a step passes."""

    def __init__(self, encoder: Encoder, is_wanted: Callable[[Observation], object]) -> None:
        self.__dict__.update(encoder.__dict__)
        self._is_wanted = is_wanted
        self.notes: list[Observation] = []

    def step(self, step: PlainStep) -> str:
        if not (isinstance(step, Observation) and self._is_wanted(step)):
            return super().step(step)
        self.notes.append(step)
        value = self.expression(step.value if isinstance(step, Requested | Reported) else TRUE)
        return f"set({_FIRST_NOTE + len(self.notes) - 1},{value})"


class Observer:
    """Says which of the wanted observations a command passes."""

    def __init__(
        self, network: Network, command: Command, is_wanted: Callable[[Observation], object] = lambda observation: True
    ) -> None:
        self._encoder = encoder = _NotingEncoder(network.encoder, is_wanted)
        is_watched = any(isinstance(each, Observation) and is_wanted(each) for each in flatten_plain(command.steps))
        self._steps = encoder.steps(command.steps) if is_watched else ""
        self._slots = [*map(encoder.index, Footprint.of([command]).read)] if is_watched else []

    def passed(self, store: Store) -> Iterator[tuple[Observation, Value]]:
        """Those that it passes in a store in which all its choices are made, each with its value."""
        if not self._steps:
            return
        known = store_term((slot, term) for slot in self._slots if (term := store[slot]) is not None)
        for _, _, writes, _ in items(evaluate(f"pathsOf(yes,{self._steps},{known})"), "paths", "noPath")[:1]:
            for slot, value in reversed(bindings_in(writes)):
                if slot < _FIRST_NOTE:
                    continue
                note = self._encoder.notes[slot - _FIRST_NOTE]
                if isinstance(note, Requested) and is_argument(note.target) and self._is_open(note.value, store):
                    yield Did(f"passes some value as {note.target.name}"), TRUE
                else:
                    yield note, self._encoder.decode(value)

    def _is_open(self, argument: Expr, store: Store) -> bool:
        """Whether the argument rests on a choice that was not made, since no test or write needs it."""
        return any(store[self._encoder.index(var)] is None for var in variables_in(argument))
