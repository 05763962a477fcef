"""The variables of an abstract model as inputs of a circuit, one for each value that they can have."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.symbolic.circuits import YES, Circuit, Signal
from workbench.engine.abstraction.symbolic.predicates import Predicates
from workbench.model.expressions import Conditional, Expr, Value, Var, number
from workbench.model.plain import Drift, flatten_plain
from workbench.model.steps import Write

# A slot of the model, or the name of a variable that keeps its time.
Register: TypeAlias = Hashable
# A value that depends on the inputs: each term, or other member of a domain, with the signal that it is the one.
Alternatives: TypeAlias = dict[Any, Signal]

_PLAIN = "n"  # The spelling of an amount that has been computed.


class Encoding:
    """Gives each variable its inputs of the circuit.

    A slot holds one of its candidates, something that is written to it, or an unknown amount of its own.

    Inputs are made when they are first asked for, so that a search pays only for what it looks at.
    """

    def __init__(self, model: AbstractModel) -> None:
        self.circuit = Circuit()
        self.evaluator = evaluator = model.evaluator
        self.predicates = Predicates(self.circuit, self.is_choice, evaluator.symbol_declaration)
        self.meanings: dict[Signal, tuple[Register, Any]] = {}  # Each input says that a register has a value.
        self.first_values: dict[Register, Any] = dict(model.first_valuation().values.items())
        self.counts = model.system.symbols.counts
        self._symbols = model.system.symbols
        self._registers: dict[Register, Alternatives] = {}
        self._written = self._written_terms(model)

    def declare(self, register: Register, domain: Sequence[Any], is_choice: bool = False) -> Alternatives:
        signals = self.circuit.one_of(len(domain), is_choice)
        self.meanings |= {each: (register, member) for member, each in zip(domain, signals, strict=True) if each > YES}
        self._registers[register] = dict(zip(domain, signals, strict=True))
        return self._registers[register]

    def value(self, register: Register) -> Alternatives:
        """A register's value as a step begins."""
        if register in self._registers:
            return self._registers[register]
        assert isinstance(register, int)
        if (default := self.evaluator.defaults.get(register)) is not None:
            self.first_values[register] = default
        if self.evaluator.encoder.variables[register] in self._symbols.temporaries:
            return self.declare(register, [default])
        terms = [*self._own_terms(register), *sorted(self._written.get(register, ()))]
        domain = list(dict.fromkeys(_in_slot(register, term) for term in terms))
        return self.declare(register, domain, self.is_choice(register))

    def is_choice(self, slot: int) -> bool:
        return self.evaluator.encoder.variables[slot].scope == "hidden"

    def stored(self, slot: int, term: str) -> str:
        """The member of the slot's domain that stands for the term."""
        own = _in_slot(slot, term)
        return own if own in self.value(slot) else _in_slot(slot, _PLAIN)

    def _own_terms(self, slot: int) -> list[str]:
        evaluator = self.evaluator
        if (default := evaluator.defaults.get(slot)) is not None:
            return [default]
        idle = self._symbols.idle_value(evaluator.encoder.variables[slot])
        first = self.first_values.get(slot) or (idle and evaluator.encoder.value(idle))
        return [*([first] if first else []), *evaluator.terms(slot)]

    def _written_terms(self, model: AbstractModel) -> dict[int, set[str]]:
        """The terms that can flow into each slot. Of an unknown amount only the spelling is kept."""
        evaluator, counts = self.evaluator, self.counts
        found: dict[int, set[str]] = defaultdict(set)
        copies: dict[int, dict[int, None]] = defaultdict(dict)
        steps = flatten_plain([step for listed in model.cone.steps.values() for step in listed])
        writes = (
            (step.target, step.value if isinstance(step, Write) else step.outcome)
            for step in steps
            if isinstance(step, Write | Drift)
        )
        for target, whole in dict.fromkeys(writes):
            for value in _arms(whole):
                if isinstance(value, Var):
                    copies[evaluator.slot(value)][evaluator.slot(target)] = None
                elif isinstance(value, Value) or target in counts:
                    values = [value] if isinstance(value, Value) else map(number, counts[target])
                    found[evaluator.slot(target)].update(map(evaluator.encoder.value, values))
                else:
                    found[evaluator.slot(target)].update((_PLAIN, "unset"))
        for slot in copies:
            found[slot].update(term[0] if "x(" in term else term for term in self._own_terms(slot))
        pending = list(copies)
        for source in pending:
            for copy in copies.get(source, ()):
                if not found[source] <= found[copy]:
                    found[copy] |= found[source]
                    pending.append(copy)
        for slot, terms in found.items():
            terms.update([evaluator.as_written(slot, each) for each in terms if len(each) > 1])
            terms.update([_PLAIN] if "r" in terms else [])
        return found


def _arms(value: Expr) -> Iterable[Expr]:
    return (*_arms(value.then), *_arms(value.otherwise)) if isinstance(value, Conditional) else (value,)


def _in_slot(slot: int, term: str) -> str:
    """The term, or for an unknown amount or a bare spelling the slot's own amount in that spelling."""
    return f"{term[0]}(x({slot}))" if len(term) == 1 or "x(" in term else term
