"""Asks Maude for the outcomes of one move, trying every value of whatever the move turns out to depend on."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from workbench.engine.automations.program import Program
from workbench.engine.maude.encoding import bindings_in, rational, store_term, term_of
from workbench.engine.maude.interpreter import Tree, items, specification, tree_of
from workbench.model.expressions import Number, Value, Var
from workbench.model.traces import Bindings
from workbench.workers.jobs import WorkerError

_TOPIC = "automations-findings"
_VARIABLE = re.compile(r"\bv\((\d+)\)")


class TooLarge(Exception):
    """The search has used up its moves."""


class Report(NamedTuple):
    verdict: Tree
    notes: tuple[Tree, ...]
    started: tuple[tuple[str, tuple[Number, Number] | None], ...]  # Timers with their least and longest durations.
    urgent: tuple[str, ...]  # The moves that must come before the next instant.
    optional: tuple[str, ...]  # Those of level-triggered rules.
    timers: tuple[str, ...]
    listening: bool  # A run waits with no limit.


class Outcome(NamedTuple):
    state: int
    report: Report
    guesses: Bindings
    unsure: bool


class Guess(NamedTuple):
    binding: tuple[Var, Value]
    entry: tuple[int, str]


class Stepper:
    """States are numbered, and each move from one is computed once."""

    def __init__(self, program: Program, goal: str, limit: int) -> None:
        self.program = program
        self.left = limit
        self._arguments = [parsed(program.term), parsed(goal)]
        self._states: list[Any] = []
        self._numbers: dict[Any, int] = {}
        self._results: dict[Any, tuple[int, Report] | Var | None] = {}
        self._choices: dict[Var, list[Guess]] = {}
        self._outcomes: dict[tuple[int, str, bool], list[Outcome]] = {}
        self.guessing = False  # Whether outcomes that rest on something unknown are explored,
        self.withheld = False  # and whether any have been left out.

    def initial(self, values: Mapping[Var, Value], armed: list[int]) -> Outcome:
        jobs = tuple(f"armed({rule})" for rule in armed)
        return Outcome(self.state_with(values, jobs), Report("undecided", (), (), (), jobs, (), False), (), False)

    def state_with(self, values: Mapping[Var, Value], jobs: tuple[str, ...]) -> int:
        """The variables that have no value are open."""
        program = self.program
        indices = map(program.encoder.index, program.variables)
        store = store_term(
            (index, program.value(var, values[var]) if var in values else f"v({index})")
            for index, var in zip(indices, program.variables, strict=True)
        )
        return self._number(parsed(f"state({store},tasks(noTasks,{','.join(jobs) or 'noTasks'}),noFacts)"))

    def outcomes(self, state: int, move: str) -> Iterator[Outcome]:
        """One at a time, since a search that stops early needs only the first few."""
        key = state, move, self.guessing
        if key in self._outcomes:
            yield from self._outcomes[key]
            return
        found = []
        for outcome in self._explore(state, move, (), None):
            found.append(outcome)
            yield outcome
        self._outcomes[key] = found

    def outcome(self, state: int, move: str, guesses: Mapping[Var, Value]) -> Outcome | None:
        """With the given guesses, and the first that fit for the rest."""
        self.guessing = True
        return next(self._explore(state, move, (), guesses), None)

    def holds(self, state: int, condition: str) -> bool:
        term = _symbol("valueIn(E:Expr,S:State)").makeTerm([parsed(condition), self._states[state]])
        term.reduce()
        return str(term) == "yes"

    def store(self, state: int) -> dict[Var, Value]:
        """Without the variables that are still open."""
        encoder = self.program.encoder
        bindings = bindings_in(tree_of(next(iter(self._states[state].arguments()))))
        return {encoder.variables[index]: encoder.decode(value) for index, value in bindings if value[0] != "v"}

    def _explore(
        self, state: int, move: str, guesses: tuple[Guess, ...], given: Mapping[Var, Value] | None
    ) -> Iterator[Outcome]:
        unsure = self.program.unsure
        self.left -= 1
        if self.left < 0:
            raise TooLarge
        bindings, entries = zip(*guesses, strict=True) if guesses else ((), ())
        term = _symbol("advance(P:Program,anything,S:State,M:Move,nil)").makeTerm(
            [*self._arguments, self._states[state], parsed(move), _store(entries)]
        )
        term.reduce()
        # Most results have been seen before, and taking a term apart costs more than looking it up.
        if (result := self._results.get(term, False)) is False:
            result = self._results[term] = self._read(term)
        if isinstance(result, Var):
            if result in unsure and not self.guessing:
                self.withheld = True
                return
            for guess in [self._guess(result, given[result])] if given and result in given else self._guesses(result):
                yield from self._explore(state, move, (*guesses, guess), given)
        elif isinstance(result, tuple):
            yield Outcome(*result, bindings, bool(unsure) and any(var in unsure for var, _ in bindings))

    def _read(self, result: Any) -> tuple[int, Report] | Var | None:
        """The next state, the variable whose value is needed, or None if the move is impossible."""
        parts = list(result.arguments())
        if len(parts) == 2:
            return self._number(parts[0]), _report(parts[1])
        if len(parts) == 1:
            needed = (self.program.encoder.variables[int(index)] for index in _VARIABLE.findall(str(parts[0])))
            return min(needed, key=self.program.unsure.__contains__)
        if parts:
            raise WorkerError("crash", "Maude left a move unevaluated.")
        return None

    def _guesses(self, var: Var) -> list[Guess]:
        if var not in self._choices:
            self._choices[var] = [self._guess(var, value) for value in self.program.values(var)]
        return self._choices[var]

    def _guess(self, var: Var, value: Value) -> Guess:
        return Guess((var, value), (self.program.encoder.index(var), self.program.value(var, value)))

    def _number(self, state: Any) -> int:
        number = self._numbers.setdefault(state, len(self._states))
        if number == len(self._states):
            self._states.append(state)
        return number


@lru_cache(maxsize=20_000)
def parsed(text: str) -> Any:
    term = specification(_TOPIC).parseTerm(text)
    if term is None:
        raise WorkerError("crash", "Maude could not parse a question.")
    term.reduce()
    return term


@lru_cache(maxsize=20_000)
def _store(entries: tuple[tuple[int, str], ...]) -> Any:
    return parsed(store_term(entries))


@cache
def _symbol(example: str) -> Any:
    return specification(_TOPIC).parseTerm(example).symbol()


@lru_cache(maxsize=20_000)
def _report(term: Any) -> Report:
    _, verdict, listed, agenda = tree_of(term)
    notes, entries = items(listed, "notes", "noNotes"), items(agenda, "agenda", "clear")

    def named(*operators: str) -> tuple[str, ...]:
        return tuple(sorted({term_of(entry) for entry in entries if entry[0] in operators}))

    started = tuple((term_of(note[1]), span(note[2])) for note in notes if note[0] == "timer")
    return Report(
        verdict,
        notes,
        started,
        named("woken", "resume"),
        named("armed"),
        named("hold", "sleep"),
        "listening" in entries,
    )


def span(duration: Tree) -> tuple[Number, Number] | None:
    """None is any time."""
    if duration[0] == "atMost":
        return 0, rational(duration[1])
    return None if duration == "anyTime" else (rational(duration), rational(duration))


def rule_number(term: str) -> int:
    """Of the rule that a move or a timer belongs to."""
    return int(re.findall(r"\d+", term)[0])
