"""Runs the Python form of a program: to find runs that take every transition, and to replay them in the model."""

import heapq
import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from fractions import Fraction
from itertools import count
from types import ModuleType
from typing import Any, Literal, NamedTuple

from workbench.engine.code.program import Field, Program
from workbench.engine.code.python_source import PythonPrinter
from workbench.engine.traces.replay import ConcreteRun
from workbench.language.printing import show_seconds, show_value
from workbench.model.expressions import UNSET, Compare, Expr, Value, Var, constant, number, variables_in, walk
from workbench.model.refs import Ref
from workbench.model.traces import Move

_MOST_STIMULI = 20_000
_MOST_CANDIDATES = 12
OTHER_TEXT = "other text"


class CallerAction(NamedTuple):
    """What the caller does: it sends an event, sets an input, or advances the clock to a number of milliseconds."""

    verb: Literal["send", "set", "advance"]
    subject: Any
    value: Value = UNSET


class Response(NamedTuple):
    """What the controller is like after a prompt."""

    prompt: CallerAction | None
    states: tuple[Ref, ...]
    values: dict[Var, Value]
    outputs: tuple[str, ...]


class Exercise:
    """Runs the Python form of a program.

    The module is made from the program alone, in which the user's words are only names and text.
    """

    def __init__(self, program: Program) -> None:
        self.program, self.printer = program, PythonPrinter(program)
        module = sys.modules[__name__ + ".controller"] = ModuleType(__name__ + ".controller")
        exec(compile(self.printer.render("controller.py.jinja"), "controller", "exec"), vars(module))
        self.fault: type[Exception] = module.ControllerFault
        self._actions = {each.title: each for each in program.actions}
        self.clock_bounds = _clock_bounds(program)
        exercise = self

        class Observed(module.Controller):  # type: ignore[misc, name-defined]
            moves: list[Move]

            def _commit(self, must_change: bool = False) -> bool:
                titles = [text for is_step, text in self._reports[self._reported :] if is_step]
                if (is_taken := super()._commit(must_change)) and titles and titles != [program.start.title]:
                    self.moves.append(exercise._move_of(titles))
                return bool(is_taken)

            def _pass(self, seconds: Fraction) -> None:
                super()._pass(seconds)
                self.moves.append(Move("delay", delay=seconds))

        self._type: Any = Observed

    def started(self) -> tuple[Any, Response]:
        """A new controller and its first response. Raises the module's fault, as `apply` does."""
        outputs: list[str] = []
        controller = self._type.__new__(self._type)
        controller.moves = []
        self._type.__init__(controller, on_output=outputs.append)
        return controller, self._response(controller, None, outputs)

    def apply(self, controller: Any, prompt: CallerAction) -> tuple[Any, Response] | None:
        """A copy of the controller after the prompt, with the moves that it made. None if it refuses the value."""
        outputs: list[str] = []
        clone = copy(controller)
        clone.values, clone.moves, clone._queue, clone._reports = copy(controller.values), [], [], []
        clone._on_output = outputs.append
        if prompt.verb == "set":
            clone.moves.append(Move("input", values=((prompt.subject, prompt.value),)))
            try:
                getattr(clone, f"set_{self.printer.field(prompt.subject)}")(prompt.value.data)
            except ValueError:
                return None
        elif prompt.verb == "send":
            clone.send(prompt.subject)
        else:
            clone.advance(Fraction(prompt.subject, 1000))
        return clone, self._response(clone, prompt, outputs)

    def prompts(self, controller: Any, candidates: dict[Var, list[Value]]) -> Iterator[CallerAction]:
        yield from (
            CallerAction("send", each.event) for each in self.program.outside if each.event != self.program.first_event
        )
        deadline = controller.next_deadline()
        waits = [] if deadline is None else [deadline]
        if deadline is None and any(each.is_clock and each.role == "output" for each in self.program.fields.values()):
            waits = [controller.now + amount for amount in self.clock_bounds]
        yield from (CallerAction("advance", math.ceil(each * 1000)) for each in waits)
        for var, values in candidates.items():
            current = self._read(controller, var)
            yield from (CallerAction("set", var, value) for value in values if value != current)

    def describe(self, prompts: Sequence[CallerAction]) -> str:
        def words(prompt: CallerAction) -> str:
            if prompt.verb == "set":
                return f"{self.program.fields[prompt.subject].title} becomes {show_value(prompt.value)}"
            return (
                str(prompt.subject) if prompt.verb == "send" else f"{show_seconds(Fraction(prompt.subject, 1000))} in"
            )

        return "after " + ", ".join(map(words, prompts)) if prompts else "at the start"

    def _move_of(self, titles: list[str]) -> Move:
        actions = [self._actions[title] for title in titles]
        if len(actions) == 1 and any(each.arrival.title == titles[0] for each in self.program.outside):
            return Move("input", event=actions[0].event)
        return Move("fire", tuple(ref for each in actions for ref in each.fired), actions[-1].event)

    def _read(self, controller: Any, var: Var) -> Value:
        data = getattr(controller.values, self.printer.field(var))
        return UNSET if data is None else number(data) if isinstance(data, Fraction) else constant(data)

    def _response(self, controller: Any, prompt: CallerAction | None, outputs: list[str]) -> Response:
        active = controller.active_states()
        states = tuple(ref for ref in self.program.states if (ref.owner, ref.id) in active)
        shown = (var for var, each in self.program.fields.items() if each.role in ("input", "output"))
        return Response(prompt, states, {var: self._read(controller, var) for var in shown}, tuple(outputs))


class Journey(NamedTuple):
    """A run of the controller, with the moves of the model that each response stands for."""

    responses: tuple[Response, ...]
    moves: tuple[tuple[Move, ...], ...]
    covers: tuple[Ref, ...] = ()

    @property
    def outputs(self) -> list[str]:
        return [output for each in self.responses for output in each.outputs]

    @property
    def prompts(self) -> list[CallerAction]:
        return [each.prompt for each in self.responses if each.prompt]


class Coverage:
    """Searches, in the states that it has seen least first, until every transition and rule has been taken."""

    def __init__(self, exercise: Exercise) -> None:
        self.missed = dict.fromkeys(ref for each in exercise.program.actions for ref in each.fired)
        self.journeys: list[Journey] = []
        self.faults: dict[str, str] = {}  # Each with the run that shows it.
        self._exercise = exercise
        try:
            self._search(*exercise.started())
        except exercise.fault as fault:
            self.faults[str(fault)] = exercise.describe([])

    def _search(self, start: Any, response: Response) -> None:
        exercise = self._exercise
        candidates = input_candidates(exercise.program)
        ceiling = max(exercise.clock_bounds, default=0) + 1
        is_clock = [each.is_clock for each in exercise.printer.fields if each.role != "scratch"]
        serials, visits, seen = count(), Counter[object](), set()
        waiting = [(0, next(serials), start, self._noted(Journey((response,), (tuple(start.moves),))))]
        for _ in range(_MOST_STIMULI // max(sum(1 for _ in exercise.prompts(start, candidates)), 1)):
            if not (waiting and self.missed):
                return
            _, _, controller, journey = heapq.heappop(waiting)
            for prompt in exercise.prompts(controller, candidates):
                try:
                    result = exercise.apply(controller, prompt)
                except exercise.fault as fault:
                    self.faults.setdefault(str(fault), exercise.describe([*journey.prompts, prompt]))
                    continue
                if result:
                    following, response = result
                    longer = self._noted(
                        Journey((*journey.responses, response), (*journey.moves, tuple(following.moves)))
                    )
                    stored = zip(vars(following.values).values(), is_clock, strict=False)
                    if (key := tuple(min(value, ceiling) if timed else value for value, timed in stored)) not in seen:
                        seen.add(key)
                        outputs = (
                            v for var, v in response.values.items() if var not in candidates and v.kind != "real"
                        )
                        visits[place := (response.states, *outputs)] += 1
                        rank = visits[place] + len(longer.responses) // 8
                        heapq.heappush(waiting, (rank, next(serials), following, longer))

    def _noted(self, journey: Journey) -> Journey:
        covers = [ref for move in journey.moves[-1] for ref in move.fired if ref in self.missed]
        if covers:
            self.missed = {ref: None for ref in self.missed if ref not in covers}
            shorter = [each for each in self.journeys if each.responses == journey.responses[: len(each.responses)]]
            earlier = (ref for each in shorter for ref in each.covers)
            self.journeys = [each for each in self.journeys if each not in shorter]
            self.journeys.append(journey._replace(covers=tuple(dict.fromkeys((*earlier, *covers)))))
        return journey


def disagreement(run: ConcreteRun, journey: Journey) -> str:
    """Replays the journey in the model from its start, and says where the two part, if they do."""
    network = run.network
    for response, moves in zip(journey.responses, journey.moves, strict=True):
        for move in moves:
            if not run.take(move):
                return f"the model does not allow {move}"
        for var, value in response.values.items():
            if var in network.variables and network.encoder.value(value) != run.store[network.encoder.index(var)]:
                return f"{var.name} is {show_value(value)} in the code alone"
        active = {ref for each in network.configurations(run.store) for ref in each.refs}
        if not active.issuperset(response.states):
            return f"the code alone is in {', '.join(ref.id for ref in response.states if ref not in active)}"
    return ""


def _clock_bounds(program: Program) -> list[Fraction]:
    tests = (test for var, each in program.fields.items() if each.is_clock for test in _comparisons(program, var))
    values = (node for test in tests for node in walk(test) if isinstance(node, Value))
    return sorted({Fraction(each.data) for each in values if each.is_number and each.data > 0})


def input_candidates(program: Program) -> dict[Var, list[Value]]:
    return {var: _candidates(program, program.fields[var]) for var in program.setters}


def _candidates(program: Program, field: Field) -> list[Value]:
    """The values that the input is compared with, and their neighbours."""
    tests = _comparisons(program, field.var)
    named = [node for test in tests for node in walk(test) if isinstance(node, Value)]
    if field.kind == "truth":
        return [constant(True), constant(False)]
    if field.kind == "text":
        return field.declared.listed or [
            *dict.fromkeys(each for each in named if each.kind == "text"),
            constant(OTHER_TEXT),
        ]
    others = (program.fields[var].initial for test in tests for var in variables_in(test))
    amounts = [math.floor(each.data) for each in (*named, *others) if each.is_number]
    low, high = field.declared.low, field.declared.high
    limits = [rounded(limit) for limit, rounded in ((low, math.ceil), (high, math.floor)) if limit is not None]
    near = dict.fromkeys([*(amount + step for step in (1, -1, 0) for amount in amounts), *limits, 0, 1])
    fitting = (each for each in near if (low is None or each >= low) and (high is None or each <= high))
    return [number(each) for each in fitting if abs(each) < 10**9][:_MOST_CANDIDATES]


def _comparisons(program: Program, var: Var) -> list[Expr]:
    nodes = dict.fromkeys(node for test in program.conditions for node in walk(test) if isinstance(node, Compare))
    return [node for node in nodes if any(each == var or each.name == repr(var) for each in variables_in(node))]
