"""Saved traces.

A file holds the moves of a run and none of its states. Whoever loads it replays the moves in the project as it is
now, so a file that has gone stale cannot show a run that no longer exists.
"""

from fractions import Fraction
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.trace_seal import seal_of
from workbench.language.parsing import parse_constant
from workbench.language.printing import show_number, show_value
from workbench.language.tokens import ExpressionError
from workbench.model.expressions import Scope, Value, Var
from workbench.model.layout import Layout
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Bindings, Move, Scenario, Trace

MAX_STEPS = 100_000


class _Binding(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    scope: Scope
    owner: str = ""
    name: str
    value: str


class _Step(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    says: str = ""  # For people who read the file; never shown.
    kind: Literal["fire", "input", "delay"]
    fired: list[Ref] = []
    event: str = ""
    values: list[_Binding] = []
    seconds: str = "0"


class _Claims(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What the search said of the run. A replay cannot confirm it, so it counts only while the seal fits."""

    seal: str = ""
    ending: str = ""
    cycle_start: int | None = None
    constraints: list[tuple[str, ...]] = []


class _File(Struct, forbid_unknown_fields=True):
    format: Literal["rule-workbench-trace"]
    version: Literal[1, 2]  # In version 1, no run gave others a turn between two of its waits.
    title: str = ""
    start: list[_Binding] = []
    steps: list[_Step] = []
    claims: _Claims = msgspec.field(default_factory=_Claims)


class SavedTrace(Struct, frozen=True):
    title: str
    scenario: Scenario
    claims: _Claims

    def restore(self, project: Project, replayed: Trace) -> Trace | None:
        """The replay of `scenario` with its ending, cycle and constraints; None if project or file has changed."""
        claims = self.claims
        if claims.seal != _seal(project, self.scenario, claims):
            return None
        steps = replayed.steps
        if len(claims.constraints) == len(steps):
            steps = tuple(replace(step, constraints=rows) for step, rows in zip(steps, claims.constraints, strict=True))
        cycle_start = claims.cycle_start and self._position_in(replayed, claims.cycle_start)
        return replace(replayed, steps=steps, ending=claims.ending, cycle_start=cycle_start)

    def _position_in(self, replayed: Trace, count: int) -> int:
        """How many moves the replay makes before the one that follows so many saved ones. It may have added some."""
        saved, matched = [(move.fired, move.event) for move in self.scenario.moves], 0
        for position, move in enumerate(replayed.scenario.moves):
            if (move.fired, move.event) in saved[matched : matched + 1]:
                if matched == count:
                    return position
                matched += 1
        return count


def write(project: Project, title: str, trace: Trace) -> str:
    scenario = trace.scenario
    steps = [
        _Step(
            says=step.text,
            kind=move.kind,
            fired=list(move.fired),
            event=move.event,
            values=_written(move.values),
            seconds=show_number(move.delay),
        )
        for move, step in zip(scenario.moves, trace.steps[1:], strict=True)
    ]
    constraints = [step.constraints for step in trace.steps]
    claims = _Claims("", trace.ending, trace.cycle_start, constraints if any(constraints) else [])
    claims.seal = _seal(project, scenario, claims)
    content = _File("rule-workbench-trace", 2, title, _written(scenario.start), steps, claims)
    return msgspec.json.format(msgspec.json.encode(content)).decode() + "\n"


def read(text: str) -> SavedTrace:
    """Reads a saved trace. Raises ProblemsError."""
    try:
        content = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ProblemsError([Problem("", f"This is not a saved trace: {error}.")]) from None
    if len(content.steps) > MAX_STEPS:
        raise ProblemsError([Problem("", f"A trace can have at most {MAX_STEPS:,} steps.")])
    moves = tuple(_move(step, f"step {number}") for number, step in enumerate(content.steps, 1))
    scenario = Scenario(_bindings(content.start, "start"), moves, skips_turns=content.version == 1)
    return SavedTrace(content.title, scenario, content.claims)


def _seal(project: Project, scenario: Scenario, claims: _Claims) -> str:
    meaning = replace(project, layout=Layout(), name="", description="", baseline=None, accepted=())
    moves = [(move.kind, move.fired, move.event, _written(move.values), str(move.delay)) for move in scenario.moves]
    sealed = (meaning, _written(scenario.start), moves, replace(claims, seal=""))
    return seal_of(sealed)


def _written(bindings: Bindings) -> list[_Binding]:
    return [
        _Binding(scope=var.scope, owner=var.owner, name=var.name, value=show_value(value)) for var, value in bindings
    ]


def _move(step: _Step, place: str) -> Move:
    seconds = _constant(step.seconds, f"{place}, seconds")
    if not seconds.is_number or seconds.data < 0:
        raise ProblemsError([Problem(f"{place}, seconds", "expected a number that is not negative")])
    return Move(step.kind, tuple(step.fired), step.event, _bindings(step.values, place), Fraction(seconds.data))


def _bindings(entries: list[_Binding], place: str) -> Bindings:
    return tuple(
        (Var(entry.scope, entry.owner, entry.name), _constant(entry.value, f"{place}, {entry.name}"))
        for entry in entries
    )


def _constant(text: str, place: str) -> Value:
    try:
        return parse_constant(text)
    except ExpressionError as error:
        raise ProblemsError([Problem(place, str(error))]) from None
