"""Asks `maude/steps.maude` what a command does to a store."""

import re
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Literal, NamedTuple, TypeAlias

from workbench.engine.candidates import Candidates
from workbench.engine.maude.encoding import bindings_in, domains_term, store_term, term_of
from workbench.engine.maude.interpreter import Tree, evaluate, items
from workbench.engine.network import Network, Store
from workbench.ir.commands import Command, jointly
from workbench.model.expressions import Arithmetic, Var
from workbench.model.steps import Write

Asking: TypeAlias = Literal["successors", "obstacles"]

_READ = re.compile(r"\bv\((\d+)\)|drift\((\d+),(\d+)")
_WRITTEN = re.compile(r"set\((\d+)")


class Case(NamedTuple):
    rest: Tree  # What is left of the guard: a formula over unknown amounts, or "yes".
    writes: list[tuple[int, Tree]]
    chosen: tuple[tuple[int, str], ...]  # Values of free variables. Those that are left out do not matter.


class EncodedCommand(NamedTuple):
    body: str
    slots: tuple[int, ...]  # All that its effect depends on.
    view: Callable[[Store], object]


class Semantics:
    """Gives the cases of a network's commands, by reducing them in Maude."""

    def __init__(self, network: Network, tell_copies_apart: bool = False, exact: Sequence[Var] = ()) -> None:
        """Prepares a network for Maude.

        The `exact` variables are followed as amounts, and not by a few representative values.
        """
        self._exact = exact
        self.network = network
        self.replayed: dict[object, list[Case]] = {}  # The cases of concrete runs, which keep it themselves.
        self._tell_copies_apart = tell_copies_apart
        self._compiled: dict[Command, EncodedCommand] = {}
        self._candidates: Candidates | None = None
        self._conjunctions: dict[tuple[Command, ...], Command] = {}
        self._terms: dict[tuple[int, bool], list[str]] = {}

    def candidates(self, slot: int, follows_pushes: bool = True) -> list[str]:
        if self._candidates is None:
            self._candidates = Candidates(self.network.declarations, self._tell_copies_apart, enumerate_up_to=256)
            for condition in self.network.conditions:
                self._candidates.add_condition(condition)
            self._candidates.add_steps(tuple(self.network.steps))
            self._candidates.add_steps(tuple(Write(var, Arithmetic("+", var, var)) for var in self._exact))
        if (key := (slot, follows_pushes)) not in self._terms:
            network = self.network
            self._terms[key] = self._candidates.terms(network.variables[slot], network.encoder, follows_pushes)
        return self._terms[key]

    def conjunction(self, tests: tuple[Command, ...]) -> Command:
        return self._conjunctions.get(tests) or self._conjunctions.setdefault(tests, jointly(tests, ""))

    def compiled(self, command: Command) -> EncodedCommand:
        known = self._compiled.get(command)
        if known is None:
            encoder = self.network.encoder
            body = f"({encoder.expression(command.guard)},{encoder.steps(command.steps)})"
            numerals = [numeral for match in _READ.findall(body) for numeral in match if numeral]
            numerals += _WRITTEN.findall(body) if command.kind == "rule" else ()
            slots = tuple(dict.fromkeys(map(int, numerals)))
            known = self._compiled[command] = EncodedCommand(body, slots, itemgetter(*slots) if slots else _nothing)
        return known

    def cases(
        self,
        command: Command,
        store: Store,
        asking: Asking = "successors",
        domains: Mapping[int, Sequence[str]] | None = None,
        even_if_idle: bool = False,
    ) -> list[Case]:
        """Each way in which the command can be taken in the store.

        `domains` replace the candidates of free variables. A rule that changes nothing counts `even_if_idle`.
        """
        body, slots, _ = self.compiled(command)
        kind = "firing" if command.kind == "rule" and not even_if_idle else "transition"
        known = store_term((slot, term) for slot in slots if (term := store[slot]) is not None)
        free = [(slot, (domains or {}).get(slot) or self.candidates(slot)) for slot in slots if store[slot] is None]
        reply = evaluate(f"{asking}({kind}{body},{known},{domains_term(free)})")
        return [
            Case(
                rest,
                bindings_in(writes),
                tuple((slot, term_of(value)) for slot, value in reversed(bindings_in(chosen))),
            )
            for _, rest, writes, chosen in items(reply, "cases", "noCase")
        ]


def _nothing(store: Store) -> None:
    return None
