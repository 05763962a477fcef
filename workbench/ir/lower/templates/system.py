"""Works out which instances run, and gives each its own declarations."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.templates.declarations import Declarations, bind
from workbench.ir.lower.templates.entities import (
    Array,
    ArrayType,
    DataType,
    Entity,
    Family,
    InstanceView,
    Namespace,
    Record,
    ScalarCell,
    ScalarType,
    leaves_of,
)
from workbench.ir.lower.templates.faults import PROJECT, located
from workbench.ir.lower.templates.functions import FunctionInliner
from workbench.ir.lower.templates.scalars import known
from workbench.ir.lower.templates.types import built
from workbench.language.templates import syntax
from workbench.language.templates.parser import parse_definitions, parse_parameters
from workbench.language.templates.syntax import CodeError, Declarator, Definition, Instantiation, Name
from workbench.model.machines import Machine, MachineTemplate
from workbench.model.project import Project
from workbench.model.refs import Ref

MOST_INSTANCES = 1000
INSTANCES_OF = "instances of "  # Before a template's id, it names a record of them that no code can spell.


class Instance(NamedTuple):
    id: str
    template: Machine
    scope: Namespace
    priority: int = 0


class InstanceSystem:
    """The instances that run. Without a `system` line, each template runs once for each value of its parameters."""

    def __init__(self, project: Project) -> None:
        self.declarations = Declarations(project.variables)
        self.instances: list[Instance] = []
        self._machines = {machine.id: machine for machine in project.machines}
        self._instantiations: dict[str, Instantiation] = {}
        self._line: syntax.SystemLine | None = None
        self._processes: dict[str, Entity] = {}
        self.globals = self.declarations.outermost.new_child(self._processes).new_child()
        self.scope = self.globals.new_child()  # What the system and the properties see.
        for part, text, scope in (
            ("declarations", project.declarations, self.globals),
            ("system", project.system, self.scope),
        ):
            with located(PROJECT, part):
                for definition in parse_definitions(text):
                    self._define(definition, scope)
        if len(self._machines) < len(project.machines):
            with located(PROJECT, "system"):
                raise CodeError("two machines or templates have the same name")
        templates = [each.id for each in project.machines if each.template]
        levels = self._line.levels if self._line else [[Name(each, 0) for each in self._default_names(templates)]]
        with located(PROJECT, "system"):
            for priority, level in enumerate(levels):
                for name in level:
                    self._start(name, priority)
            for machine in project.machines:
                if not machine.template and machine.id not in self._processes:
                    self._start(Name(machine.id, 0), 0)

    def _default_names(self, templates: list[str]) -> list[str]:
        used = {each.template.text for each in self._instantiations.values()}
        return [name for name in (*templates, *self._instantiations) if name not in used]

    def _define(self, definition: Definition, scope: Namespace) -> None:
        match definition:
            case Instantiation(name):
                if name.text in self._instantiations or name.text in self._machines:
                    raise CodeError(f"{name.text} is declared twice", name.line)
                self._parameters(definition.template)
                self._instantiations[name.text] = definition
            case syntax.SystemLine(levels):
                if self._line:
                    raise CodeError("there is a system line already", levels[0][0].line)
                self._line = definition
            case syntax.ChannelPriorities(levels):
                self._rank_channels(levels, scope)
            case _:
                self.declarations.define(definition, scope, PROJECT)

    def _rank_channels(self, levels: Sequence[Sequence[syntax.Term]], scope: Namespace) -> None:
        """Gives the channels their priorities.

        The default priority is 0, and lies below all that are listed unless it is listed itself.
        """
        channels, code = self.declarations.channels, FunctionInliner()
        terms = [(rank, term) for rank, level in enumerate(levels) for term in level]
        default = next((rank for rank, term in terms if _is_default(term)), -1)
        for rank, term in terms:
            for cell in () if _is_default(term) else leaves_of(code.entity(term, scope)):
                if not isinstance(cell, ScalarCell) or cell.type.kind != "channel":
                    raise CodeError("only channels have such a priority", code.line)
                channels[cell.var.name] = replace(channels[cell.var.name], priority=rank - default)

    def _parameters(self, name: Name) -> tuple[Declarator, ...]:
        if name.text in self._instantiations:
            return self._instantiations[name.text].parameters
        if name.text not in self._machines:
            raise CodeError(f"there is no template {name.text}", name.line)
        with located(Ref("machine", name.text), "parameters"):
            return parse_parameters((self._machines[name.text].template or MachineTemplate()).parameters)

    def _start(self, name: Name, priority: int) -> None:
        if name.text in self._processes:
            raise CodeError(f"{name.text} is listed twice", name.line)
        ranges = list(self._ranges(name))
        if len(self.instances) + prod(map(len, ranges)) > MOST_INSTANCES:
            raise CodeError(f"with {name.text} there are more than {MOST_INSTANCES:,} instances", name.line)
        members: list[Entity] = []
        for values in product(*ranges):
            title = f"{name.text}({', '.join(map(str, values))})" if values else name.text
            template, scope = self._instantiate(name, [known(each) for each in values], title)
            self.instances.append(Instance(title, template, scope, priority))
            members.append(InstanceView(title, frozenset(state.id for state in template.states), scope))
            siblings = self._processes.setdefault(INSTANCES_OF + template.id, Record({}))
            assert isinstance(siblings, Record)
            siblings.fields[title] = members[-1]
        if not members:  # A parameter has an empty range.
            self._processes[name.text] = Family(Record({}))
            return
        for indices in reversed(ranges):
            size = len(indices)
            members = [Array(indices.start, tuple(members[at : at + size])) for at in range(0, len(members), size)]
        self._processes[name.text] = Family(members[0]) if ranges else members[0]

    def _ranges(self, name: Name) -> Iterator[range]:
        for parameter in self._parameters(name):
            try:
                if parameter.by_reference or parameter.sizes:
                    raise CodeError("it is not a range of whole numbers")
                yield FunctionInliner().types.values(parameter.type, self.scope)
            except CodeError as error:
                advice = f"name an instance in the system, as in A = {name.text}(…);"
                message = f"{name.text} needs a value for {parameter.name.text} ({error.message}): {advice}"
                raise CodeError(message, name.line) from None

    def _instantiate(self, name: Name, arguments: Sequence[Entity], title: str) -> tuple[Machine, Namespace]:
        parameters, code = self._parameters(name), FunctionInliner()
        if len(parameters) != len(arguments):
            raise CodeError(f"{name.text} takes {len(parameters)} arguments, not {len(arguments)}", name.line)
        if partial := self._instantiations.get(name.text):
            scope = self.scope.new_child(
                {each.name.text: value for each, value in zip(parameters, arguments, strict=True)}
            )
            passed = [code.entity(each, scope) for each in partial.arguments]
            if not code.emitter.is_reached:
                raise CodeError(f"an index in the arguments of {name.text} is out of range", partial.name.line)
            return self._instantiate(partial.template, passed, title)
        template, scope, home = self._machines[name.text], self.globals.new_child(), Ref("machine", name.text)
        for parameter, argument in zip(parameters, arguments, strict=True):
            with located(home, "parameters"):
                declared = code.types.declared(parameter, scope)
            own = Name(parameter.name.text, name.line)
            if parameter.by_reference or _is_always_shared(declared.type):
                bind(scope, own, built(declared.type, own.text, argument, _referred))
            else:
                bind(scope, own, self.declarations.stored(declared, own, code.loaded(argument), title, title))
        with located(home, "declarations"):
            for definition in parse_definitions((template.template or MachineTemplate()).declarations):
                self.declarations.define(definition, scope, home, title)
        return template, scope


def _is_default(term: syntax.Term) -> bool:
    return isinstance(term, Name) and term.text == "default"


def _is_always_shared(data_type: DataType) -> bool:
    """Whether the type is of clocks or channels, which old models pass without `&`."""
    while isinstance(data_type, ArrayType):
        data_type = data_type.element
    return isinstance(data_type, ScalarType) and data_type.kind in ("clock", "channel")


def _referred(wanted: ScalarType, name: str, given: Entity | None) -> Entity:
    kind = given.type.kind if isinstance(given, ScalarCell) else "integer"
    if given is None or (kind != wanted.kind and {kind, wanted.kind} & {"clock", "channel"}):
        raise CodeError(f"the argument for {name} must be a{'n' * (wanted.kind == 'integer')} {wanted.kind}")
    return given
