"""Gives declarations their variables, channels and constants."""

from collections import ChainMap
from collections.abc import Iterable
from fractions import Fraction

from workbench.ir.lower.templates import scalars
from workbench.ir.lower.templates.entities import (
    BOOLEAN,
    Entity,
    Function,
    NamedType,
    Namespace,
    Record,
    ScalarCell,
    ScalarType,
    Statistical,
)
from workbench.ir.lower.templates.functions import FunctionInliner
from workbench.ir.lower.templates.scalars import Amount, Scalar, known
from workbench.ir.lower.templates.types import MOST_VALUES, built, default_of
from workbench.language.templates import syntax
from workbench.language.templates.syntax import CodeError, Declarator, Definition, Name
from workbench.model.expressions import Value, Var, shared
from workbench.model.machines import Channel
from workbench.model.refs import Ref
from workbench.model.rules import Variable

_MOST_LISTED = 256  # A search tries each value of an input with no more than this many.


class Declarations:
    """Evaluates the declarations of the template language.

    `given` are the project's own variables. One that is a parameter replaces the constant of its name.
    """

    def __init__(self, given: Iterable[Variable]) -> None:
        self.variables: list[Variable] = []
        self.channels: dict[str, Channel] = {}
        self.constants: dict[str, int] = {}  # By `name` or `Template.name`.
        self._given = {each.var: each for each in given}
        self.outermost: Namespace = ChainMap(self._visible(), _standard_names())

    def define(self, definition: Definition, scope: Namespace, home: Ref, owner: str = "") -> None:
        """Adds a definition to the scope. `owner` is the instance that it belongs to, if any."""
        code = FunctionInliner()
        match definition:
            case syntax.Typedef(declarator):
                bind(scope, declarator.name, code.types.declared(declarator, scope))
            case syntax.FunctionDefinition():
                # It sees what is declared so far, and itself, so that a call of itself gets its own message.
                visible = scope.parents.new_child(dict(scope.maps[0]))
                visible[definition.name.text] = function = Function(definition, visible, home)
                bind(scope, definition.name, function)
            case Declarator(name=name):
                initial = code.value(definition.initial, scope) if definition.initial else None
                if not code.emitter.is_reached:
                    raise CodeError(f"the value of {name.text} cannot be worked out", name.line)
                declared = code.types.declared(definition, scope)
                bind(scope, name, self.stored(declared, name, initial, owner, home.id))
            case _:
                raise CodeError("instances and priorities belong in the system, not in a template")

    def stored(self, declared: NamedType, name: Name, initial: Entity | None, owner: str, template: str) -> Entity:
        """A new constant, variable or channel."""

        def leaf(scalar_type: ScalarType, path: str, value: Entity | None) -> Entity:
            if scalar_type.kind == "statistical":
                return ScalarCell(Var("instance", "", path), scalar_type)
            if not declared.constant or scalar_type.kind in ("clock", "channel"):
                return self._variable(f"{owner}.{path}" if owner else path, scalar_type, value)
            if value is None:
                raise CodeError(f"the constant {path} needs a value")
            return self._constant(f"{template}.{path}" if template else path, scalar_type, value)

        try:
            return built(declared.type, name.text, initial, leaf)
        except CodeError as error:
            raise CodeError(error.message, name.line) from None

    def _constant(self, key: str, scalar_type: ScalarType, value: Entity) -> Scalar:
        if (parameter := self._given.get(shared(key))) and parameter.type == "parameter":
            return scalars.exact(parameter.initial.data) if parameter.initial else Amount(parameter.var)
        if isinstance(value, Amount):
            return value
        fixed = _fixed(key, scalar_type, value)
        if scalar_type.kind == "boolean":
            return scalars.as_truth(known(fixed))
        self.constants.setdefault(key, fixed)
        return known(fixed)

    def _variable(self, name: str, scalar_type: ScalarType, value: Entity | None) -> ScalarCell:
        var = Var("instance", "", name)
        if len(self.variables) + len(self.channels) >= MOST_VALUES:
            raise CodeError(f"there are more than {MOST_VALUES:,} variables and channels")
        match scalar_type.kind:
            case "channel":
                self.channels[name] = Channel(name, scalar_type.broadcast, scalar_type.urgent)
            case "clock":
                start = Value("integer", _fixed(name, ScalarType("integer", 0, 2**31), value)) if value else None
                self.variables.append(Variable(var, "clock", initial=start))
            case "boolean":
                start = Value("boolean", bool(_fixed(name, scalar_type, value or known(0))))
                self.variables.append(Variable(var, "boolean", initial=start))
            case "integer":
                low, high = Fraction(scalar_type.low), Fraction(scalar_type.high)
                start = Value("integer", _fixed(name, scalar_type, value or default_of(scalar_type)))
                self.variables.append(Variable(var, "integer", low=low, high=high, initial=start))
            case _:
                raise CodeError(f"{name} cannot be void")
        return ScalarCell(var, scalar_type)

    def _visible(self) -> dict[str, Entity]:
        """The project's numbers and truths: the shared ones by name, and a Thing's as the fields of a record."""
        names: dict[str, Entity] = {}
        for var, declared in self._given.items():
            entity = _entity_of(declared)
            if entity and var.scope == "shared":
                names[var.name] = entity
            elif entity and var.scope in ("thing", "env"):
                record = names.setdefault(var.owner or "env", Record({}))
                if isinstance(record, Record):
                    record.fields[var.name] = entity
        return names


def bind(scope: Namespace, name: Name, entity: Entity) -> None:
    if name.text in scope.maps[0]:
        raise CodeError(f"{name.text} is declared twice", name.line)
    scope[name.text] = entity


def _fixed(name: str, scalar_type: ScalarType, value: Entity) -> int:
    if isinstance(value, Amount):
        raise CodeError(f"{name} is a whole number, so it cannot start at a value that depends on a parameter")
    if not isinstance(value, Scalar) or not (whole := scalars.as_integer(value)).is_known:
        raise CodeError(f"{name} must start at a constant whole number")
    if scalar_type.kind == "boolean":
        return int(whole.low != 0)
    if not scalar_type.low <= whole.low <= scalar_type.high:
        raise CodeError(f"{name} is given {whole.low}, outside its range of {scalar_type.low} to {scalar_type.high}")
    return whole.low


def _entity_of(declared: Variable) -> Entity | None:
    low, high = declared.low, declared.high
    if declared.type == "parameter":
        return scalars.exact(declared.initial.data) if declared.initial else Amount(declared.var)
    if declared.type == "integer" and low is not None and high is not None and high - low < _MOST_LISTED:
        return ScalarCell(declared.var, ScalarType("integer", int(low), int(high)))
    if declared.is_numeric:
        return ScalarCell(declared.var, ScalarType("clock" if declared.type == "clock" else "amount"))
    return ScalarCell(declared.var, BOOLEAN) if declared.type == "boolean" else None


def _standard_names() -> dict[str, Entity]:
    names: dict[str, Entity] = {"true": scalars.YES, "false": scalars.NO}
    for bits in (8, 16, 32):
        for stem, low, high in (("int", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1), ("uint", 0, 2**bits - 1)):
            names[f"{stem}{bits}_t"] = NamedType(ScalarType("integer", low, high))
            names[f"{stem.upper()}{bits}_MIN"], names[f"{stem.upper()}{bits}_MAX"] = known(low), known(high)
    return names | dict.fromkeys(("M_PI", "M_E", "M_PI_2", "DBL_MAX", "DBL_MIN", "FLT_MAX", "FLT_MIN"), Statistical())
