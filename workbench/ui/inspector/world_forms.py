"""Things, agents, the environment, variables and physical effects."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from workbench.language.printing import show_variable
from workbench.model import edits
from workbench.model.edits.lookup import thing_named_by
from workbench.model.edits.parts import parts_of
from workbench.model.expressions import Var
from workbench.model.inferred_types import inferred_type
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Effect, Variable, VariableType
from workbench.ui.elements import effect_text, variable_of, variable_ref
from workbench.ui.inspector import creating, slots
from workbench.ui.inspector.agent_forms import add_tenant_rows
from workbench.ui.inspector.form import Form
from workbench.ui.inspector.property_templates import EFFECTS
from workbench.ui.inspector.sentence import Sentence
from workbench.ui.inventory import inventory_of

_TYPES: dict[VariableType, str] = {
    "any": "Inferred from use",
    "boolean": "True or false",
    "enumeration": "One of a list",
    "integer": "Whole number",
    "number": "Number",
    "text": "Text",
    "clock": "Clock",
    "parameter": "Parameter",
}
TYPES_IN_WORDS: dict[VariableType, str] = {
    "boolean": "true or false",
    "enumeration": "one of its values",
    "integer": "a whole number",
    "number": "a number",
    "text": "text",
}
_KINDS_OF_VALUE = {"boolean": ("boolean",), "integer": ("integer",), "enumeration": ("text",), "text": ("text",)}


def variable_links(project: Project, scope: str, owner: str = "") -> Iterable[tuple[str, Ref]]:
    names = inventory_of(project)
    for var in names.variables_of(scope, owner):
        kind = names.declarations.get(var, Variable(var)).type
        yield var.name if kind == "any" else f"{var.name}: {kind}", variable_ref(var)


class OwnerForm(Form[Project]):
    """The form of something that has variables, and no fields of its own."""

    def read(self, project: Project) -> Project:
        return project

    def add_variables(self, title: str, scope: str, noun: str) -> None:
        def owner() -> str:
            return self.ref.owner or self.ref.id

        self.links(title, lambda: variable_links(self.project, scope, owner()))
        self.command(f"Add {noun}", "plus", lambda: creating.add_variable(self.shell, scope, owner()))
        self.command("Show its rules", "table", self.shell.actions["edit.find_uses"].trigger)


class ThingForm(OwnerForm):
    def build(self) -> None:
        self.name()
        self.add_variables("Properties", "thing", "property")
        self.links("Physical effects", self._effects)
        self.command("Add physical effect", "plus", self.shell.actions["insert.effect"].trigger)

    def _effects(self) -> Iterable[tuple[str, Ref]]:
        for index, effect in enumerate(self.project.effects):
            if self.ref.id in map(thing_named_by, parts_of(effect)):
                yield effect_text(effect), Ref("effect", str(index))


class EnvironmentForm(OwnerForm):
    def build(self) -> None:
        self.remark(lambda: "Readings that belong to no Thing. One that no rule writes may change at any time.")
        self.add_variables("Variables", "env", "variable")


class SharedForm(OwnerForm):
    def build(self) -> None:
        self.remark(lambda: "Clocks, parameters and variables that all machines and rules share.")
        self.links("Variables", lambda: variable_links(self.project, "shared"))
        add_shared_commands(self)


class AgentForm(OwnerForm):
    def build(self) -> None:
        self.text("Name", (lambda: self.ref.id, self.rename), slots.name(), shown=lambda: self.ref.id)
        self.text("Tenant", (lambda: self.ref.owner, self._rename_tenant), slots.name())
        self.remark(
            lambda: "The tenant's name, its authority and the capabilities that it starts with hold for all its agents."
        )
        add_tenant_rows(self)
        self.add_variables("Variables of the tenant", "tenant", "variable")

    def _rename_tenant(self, name: str) -> None:
        project = edits.rename_tenant(self.project, self.ref.owner, name)
        self.document.apply("Rename Tenant", project, select=[replace(self.ref, owner=name)])


def add_shared_commands(form: Form[Any]) -> None:
    kinds: dict[str, VariableType] = {"clock": "clock", "parameter": "parameter", "variable": "integer"}
    for noun, kind in kinds.items():
        form.command(f"Add {noun}", "plus", partial(creating.add_variable, form.shell, "shared", "", kind))


class VariableForm(Form[Variable]):
    def read(self, project: Project) -> Variable:
        var = variable_of(self.ref)
        assert var is not None
        declared = inventory_of(project).declarations.get(var, Variable(var))
        self._inferred = inferred_type(project, var) if declared.type == "any" else None
        return declared

    def write(self, project: Project, element: Variable) -> Project:
        if None not in (element.low, element.high) and element.low > element.high:  # type: ignore[operator]
            raise edits.EditError("The least value is above the greatest.")
        return edits.declare(project, element)

    def build(self) -> None:
        def is_a(*types: VariableType) -> bool:
            return self.element.type in types

        def ranged() -> bool:
            return is_a("integer", "number", "parameter")

        self.text(
            "Name",
            (lambda: self.element.var, self._rename),
            slots.SlotSyntax(slots.VARIABLE.read, slots.VARIABLE.write),
        )
        self.choice("Type", (lambda: self.element.type, self._set_type), self._types)
        for kind, words in TYPES_IN_WORDS.items():
            self.command(
                f"Declare it as {words}", "variable", partial(self._set_type, kind), partial(self._is_used_as, kind)
            )
        self.text("Values", "values", slots.NAMES, "on, off", shown=lambda: is_a("enumeration"))
        self.text("Least", "low", slots.optional(slots.AMOUNT), "no limit", shown=ranged)
        self.text("Greatest", "high", slots.optional(slots.AMOUNT), "no limit", shown=ranged)
        self.text(
            "Unit",
            "unit",
            slots.optional(slots.name(), ""),
            "such as °C",
            shown=lambda: is_a("integer", "number") or bool(self.element.unit),
        )
        start = slots.optional(slots.CONSTANT)
        self.text("Starts at", "initial", start, "unset", shown=lambda: not is_a("clock", "parameter"))
        number = slots.optional(slots.NUMBER)
        self.text("Starts at", "initial", number, "0", shown=lambda: is_a("clock") and not self.element.free_start)
        self.text("Fixed at", "initial", number, "open: every value is tried", shown=lambda: is_a("parameter"))
        self.switch(
            "Starts at any value", "free_start", "As far as the initial constraint allows.", lambda: is_a("clock")
        )
        tip = "A variable that nothing writes is an input anyway."
        self.switch("Also changes from outside", "input", tip, lambda: not is_a("clock", "parameter"))
        self.command(
            "Show its rules", "table", self.shell.actions["edit.find_uses"].trigger, lambda: self.project.rules
        )

    def _is_used_as(self, kind: VariableType) -> bool:
        return self._inferred == kind

    def _types(self) -> dict[VariableType, str]:
        shared = self.element.var.scope == "shared"
        return {kind: title for kind, title in _TYPES.items() if shared or kind not in ("clock", "parameter")}

    def _rename(self, new: Var) -> None:
        old = self.element.var
        if new.scope == "shared" and old.scope != "shared":  # A bare name stays with the owner.
            new = replace(old, name=new.name)
        if new.scope != "shared" and self.element.type in ("clock", "parameter"):
            raise edits.EditError(f"A {self.element.type} has no owner, so it cannot be {show_variable(new)}.")
        self.document.apply(
            "Rename Variable", edits.rename_variable(self.project, old, new), select=[variable_ref(new)]
        )

    def _set_type(self, kind: VariableType) -> None:
        """Changes the type, and drops what the new one has no use for, so that nothing hidden takes part in a check."""
        old, new = self.element, Variable(self.element.var, kind)
        if kind == old.type:
            return
        if kind == "enumeration":
            used = inventory_of(self.project).names("text")
            new = replace(new, values=tuple(text for var, text in used if var == old.var))
        if new.is_numeric:
            new = (
                replace(new, unit=old.unit)
                if kind == "clock"
                else replace(new, low=old.low, high=old.high, unit=old.unit)
            )
        if kind not in ("clock", "parameter"):
            fits = old.initial and (kind == "any" or old.initial.kind in _KINDS_OF_VALUE.get(kind, ("integer", "real")))
            new = replace(new, input=old.input, initial=old.initial if fits else None)
        self.put(new)


class EffectForm(Form[Effect]):
    def read(self, project: Project) -> Effect:
        return project.effects[int(self.ref.id)]

    def write(self, project: Project, element: Effect) -> Project:
        index = int(self.ref.id)
        return replace(project, effects=(*project.effects[:index], element, *project.effects[index + 1 :]))

    def build(self) -> None:
        sentence = self.add("", Sentence(EFFECTS, self.scope))
        sentence.completed.connect(self.put)
        self.on_update(lambda: sentence.show_element(self.element, fresh=self.fresh))
        self.remark(lambda: creating.EFFECT_MEANING)
