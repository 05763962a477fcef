"""Adds the elements that are written, not drawn: variables, properties and physical effects."""

from collections.abc import Iterable
from fractions import Fraction
from functools import partial
from typing import Any

from msgspec.structs import replace

from workbench.model import edits
from workbench.model.expressions import TRUE, Value, Var
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Effect, Variable, VariableType
from workbench.model.steps import Invoke
from workbench.ui.adding_properties import put_property
from workbench.ui.elements import variable_of, variable_ref
from workbench.ui.inspector.call_templates import CALL_MEANINGS, CALL_PROPERTIES
from workbench.ui.inspector.property_templates import EFFECTS, MEANINGS, PROPERTIES
from workbench.ui.inspector.sentence import SentenceDialog
from workbench.ui.inspector.slots import Scope, SentenceTemplate
from workbench.ui.inventory import inventory_of
from workbench.ui.shell import Shell
from workbench.ui.widgets import dialogs

EFFECT_MEANING = "What happens in the world, outside any rule. Verify follows it to find cascades and opposed effects."

_FIRST_NAMES = {"clock": ("x", "y", "z"), "parameter": ("p1",)}


def add_variable(shell: Shell, scope: Any, owner: str = "", kind: VariableType = "any") -> None:
    """Declares a variable: a shared name that is used but not declared, or else a new one."""
    project = shell.document.project
    known = inventory_of(project).variables_of(scope, owner)
    taken = {var.name for var in known}
    names = _FIRST_NAMES.get(kind, ("value1",))
    new = Var(scope, owner, next((name for name in names if name not in taken), edits.fresh_name(names[0], taken)))
    var = first_undeclared(project, known) or new
    declare(shell, var, kind, [variable_ref(var)])
    shell.actions["edit.inspect"].trigger()


def first_undeclared(project: Project, parts: Iterable[object]) -> Var | None:
    """The first variable that lacks a declaration. Only shared variables need a declaration."""
    declared = inventory_of(project).declarations
    return next((v for v in parts if isinstance(v, Var) and v.scope == "shared" and v not in declared), None)


def declare(shell: Shell, var: Var, kind: VariableType, select: list[Ref] | None = None) -> None:
    variable = Variable(var, kind)
    if kind == "parameter":
        variable = replace(variable, low=Fraction(0))
    elif kind == "integer":
        variable = replace(variable, initial=Value("integer", 0))
    elif kind == "boolean":
        variable = replace(variable, initial=Value("boolean", False))
    title = kind.capitalize() if kind in _FIRST_NAMES else "Variable"
    shell.document.apply(f"Add {title}", edits.declare(shell.document.project, variable), select=select)


def add_variable_to_selection(shell: Shell) -> None:
    ref = next(iter(shell.document.selection), Ref("project"))
    if var := variable_of(ref):
        add_variable(shell, var.scope, var.owner, "integer" if var.scope == "shared" else "any")
    elif ref.kind in ("thing", "agent"):
        add_variable(shell, "thing" if ref.kind == "thing" else "tenant", ref.owner or ref.id)
    elif ref.kind in ("machine", "state", "transition"):
        add_variable(shell, "shared", "", "integer")
    else:
        add_variable(shell, "env")


def add_tools(shell: Shell) -> None:
    before = shell.document.project
    project, ref = edits.add_tools(before)
    shell.document.apply("Add Tool", project, select=[ref])
    shell.actions["edit.inspect"].trigger()
    if (count := len(project.tools) - len(before.tools)) > 1:
        shell.show_message(f"The {count} tools that are called are now declared, from what their calls said.")


def add_approval(shell: Shell) -> None:
    project, ref = edits.add_approval(shell.document.project)
    shell.document.apply("Add Approval", project, select=[ref])
    shell.actions["edit.inspect"].trigger()


async def add_property(shell: Shell) -> None:
    project = shell.document.project
    templates = [each for each in PROPERTIES if inventory_of(project).names("tool") or each not in CALL_PROPERTIES]
    dialog = SentenceDialog(shell.window, "New Property", templates, Scope(project), _meaning)
    if await dialogs.finished(dialog):
        put_property(shell, dialog.element)


async def add_effect(shell: Shell, cause: Invoke | None = None) -> None:
    document = shell.document
    dialog = SentenceDialog(
        shell.window,
        "New Physical Effect",
        EFFECTS,
        Scope(document.project),
        lambda _: EFFECT_MEANING,
        partial(_objection, document.project),
    )
    if cause:
        dialog.start_with(1, cause.thing, cause.command)
    if await dialogs.finished(dialog):
        effects = (*document.project.effects, dialog.element)
        ref = Ref("effect", str(len(effects) - 1))
        document.apply("Add Physical Effect", replace(document.project, effects=effects), select=[ref])


def _objection(project: Project, effect: Effect) -> str:
    """What validation would say of the effect, which would then keep the whole project from being verified."""
    from workbench.checks.validation import problems_in

    own = Ref("effect", str(len(project.effects)))
    problems = problems_in(replace(project, rules=(), properties=(), effects=(*project.effects, effect)))
    return next((f"{each.message}." for each in problems if each.subject == own), "")


def _meaning(template: SentenceTemplate) -> str:
    if template in CALL_PROPERTIES:
        return CALL_MEANINGS[template.title]
    if template is PROPERTIES[-1]:
        return "Start with never, always, reachable or eventually, or write: A leads to B within 5s."
    return MEANINGS[template.build(*(TRUE for _ in template.slots)).kind]
