"""The variables that lowering adds to a project."""

from collections.abc import Sequence
from fractions import Fraction

from msgspec.structs import replace

from workbench.ir.tasks import ZERO
from workbench.model.expressions import FALSE, UNSET, Value, Var
from workbench.model.plain import PlainStep, Vocabulary, flatten_plain
from workbench.model.rules import Variable, VariableType
from workbench.model.steps import Write


class Symbols:
    """Declares each variable the first time that it is asked for. The same words always give the same variable."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.declarations = vocabulary.declarations
        self.unknowns = vocabulary.unknowns
        self.temporaries: dict[Var, Value] = {}  # Each with the value that it has between commands.
        self.transient: dict[Var, Value] = {}  # Each with the value that it has between instants.
        self.persistent: dict[Var, Value] = {}  # Each with its first value.
        self.counts: dict[Var, range] = {}  # The lengths of queues, with the values that they keep to.
        self._earlier: dict[Var, Var] = {}

    def control(self, owner: str, name: str, low: int, high: int) -> Var:
        """Declares a program counter or a count, which starts at zero and lasts from one instant to the next."""
        var = Var("state", owner, name)
        if var not in self.persistent:
            self.declarations[var] = Variable(var, "integer", low=Fraction(low), high=Fraction(high), initial=ZERO)
            self.persistent[var] = ZERO
        return var

    def flag(self, owner: str, name: str) -> Var:
        """Declares a flag, which is zero between instants."""
        var = Var("state", owner, name)
        self.transient[var] = ZERO
        return var

    def storage(self, owner: str, name: str, lasting: bool) -> Var:
        """Declares a variable that holds a copy of any value, and is unset while it is not in use."""
        var = Var("state", owner, name)
        (self.persistent if lasting else self.transient)[var] = UNSET
        return var

    def temporary(self, owner: str, name: str, like: Var | None = None, idle: Value = UNSET) -> Var:
        """Declares a variable that is used within one command, whose last steps put it back."""
        var = Var("state", owner, name)
        if var not in self.temporaries:
            self.temporaries[var] = idle
            if like in self.declarations and self.declarations[like].is_numeric:
                self.declarations[var] = Variable(var, "number")
        return var

    def clock(self, name: str, free_start: bool = False) -> Var:
        var = Var("hidden", "", name)
        self.declarations.setdefault(var, Variable(var, "clock", free_start=free_start))
        return var

    def choice(self, name: str, like: Var | None = None) -> Var:
        """A value that the outside world picks anew in each step."""
        var = Var("hidden", "outside", name)
        if like in self.declarations:
            self.declarations.setdefault(var, replace(self.declarations[like], var=var, input=False))
        return var

    def reading(self, target: Var) -> Var:
        """The number to which an effect moves a reading."""
        var = Var("hidden", "outside", f"next {target!r}")
        like = self.declarations.get(target, Variable(target))
        kind: VariableType = "integer" if like.type == "integer" else "number"
        self.declarations.setdefault(var, Variable(var, kind, low=like.low, high=like.high, initial=ZERO))
        return var

    def unknown(self, owner: str, name: str, text: str, is_truth: bool = True) -> Var:
        """The outcome of something that is not understood, picked anew in each step."""
        var = Var("hidden", owner, name)
        self.unknowns[var] = text
        if is_truth:
            self.declarations.setdefault(var, Variable(var, "boolean", initial=FALSE))
        return var

    def earlier(self, unknown: Var) -> Var:
        """The outcome of an unknown before a change. Its name quotes a whole template, so it is made only once."""
        if unknown not in self._earlier:
            name, text = f"{unknown.name} before", self.unknowns[unknown]
            self._earlier[unknown] = self.unknown(unknown.owner, name, text, is_truth=False)
        return self._earlier[unknown]

    def idle_value(self, var: Var) -> Value | None:
        return self.temporaries.get(var) or self.transient.get(var) or self.persistent.get(var)

    def tidied(self, steps: Sequence[PlainStep]) -> list[PlainStep]:
        """The steps of a whole command, followed by those that put its temporaries back."""
        temporaries = self.temporaries
        used = {
            step.target: None for step in flatten_plain(steps) if type(step) is Write and step.target in temporaries
        }
        return [*steps, *(Write(var, temporaries[var]) for var in used)]
