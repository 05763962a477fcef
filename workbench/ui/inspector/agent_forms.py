"""Tools, classes of approval, and tenants."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from workbench.language.expression_parser import ARGUMENTS
from workbench.language.parsing import parse_value
from workbench.language.printing import show_number
from workbench.model import edits
from workbench.model.edits.parts import parts_of
from workbench.model.expressions import TRUE
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import ToolCall
from workbench.model.tools import ApprovalClass, Tenant, Tool, ToolArgument
from workbench.ui.inspector import slots
from workbench.ui.inspector.form import Form
from workbench.ui.inspector.slots import Scope, SlotSyntax, name, optional
from workbench.ui.inventory import inventory_of

_TYPED = re.compile(r"(any|boolean|integer|number|text)|(integer|number)\s+(\S*?)\s*\.\.\s*(\S*)")
_JURISDICTION = optional(name("jurisdiction", "eu", "us", lower=True), "")
_COST = optional(SlotSyntax(lambda text, _: parse_value(text, ARGUMENTS), slots.VALUE.write, slots.VALUE.words))


def _read_arguments(text: str, scope: Scope) -> tuple[ToolArgument, ...]:
    return tuple(_read_argument(each, scope) for each in slots.NAMES.read(text, scope))


def _read_argument(text: str, scope: Scope) -> ToolArgument:
    key, _, kind = (part.strip() for part in text.partition(":"))
    if typed := _TYPED.fullmatch(kind.lower() or "any"):
        low, high = (slots.AMOUNT.read(limit, scope) if limit else None for limit in typed.groups()[2:])
        chosen: Any = typed[1] or typed[2]
        return ToolArgument(key, chosen, low=low, high=high)
    if "|" not in kind:
        raise ValueError(f"After {key}: write boolean, text, number, integer 1..10, or values such as low | high.")
    return ToolArgument(key, "enumeration", tuple(filter(None, map(str.strip, kind.split("|")))))


def _show_argument(argument: ToolArgument) -> str:
    if argument.type == "enumeration":
        return f"{argument.name}: {' | '.join(argument.values)}{' |' * (len(argument.values) < 2)}"
    limits = (argument.low, argument.high)
    bounds = "" if limits == (None, None) else " " + "..".join("" if it is None else show_number(it) for it in limits)
    return argument.name if argument.type == "any" else f"{argument.name}: {argument.type}{bounds}"


_ARGUMENTS = SlotSyntax(_read_arguments, lambda listed, scope: slots.NAMES.write(map(_show_argument, listed), scope))
_CAPABILITIES = SlotSyntax(
    slots.NAMES.read, slots.NAMES.write, lambda s: inventory_of(s.project).names("capability"), False
)


class ToolForm(Form[Tool]):
    def read(self, project: Project) -> Tool:
        return next(each for each in project.tools if each.name == self.ref.id)

    def write(self, project: Project, element: Tool) -> Project:
        return edits.put_tool(project, element)

    def scope(self) -> Scope:
        return Scope(self.project, ARGUMENTS)

    def build(self) -> None:
        self.name()
        self.text("Arguments", "arguments", _ARGUMENTS, "amount: number 0..900")
        self.text("Runs in", "jurisdiction", _JURISDICTION, "such as de")
        self.text("Notes", "description", slots.PROSE, "what it does")
        self.heading("A call needs")
        self.choice("Risk", (lambda: self.element.risk, self._set_risk), {"low": "Low", "high": "High: needs approval"})
        approval = (lambda: self.element.approval, self._set_approval)
        self.text("Approval", approval, optional(name("approval"), ""), "none")
        self.text("Only when", "approval_when", slots.GUARD, "always", shown=lambda: self.element.approval)
        self.text("Capability", "capability", optional(name("capability"), ""), "none")
        cost = (
            lambda: self.element.cost,
            lambda cost: self.change(cost=cost, budget=self.element.budget if cost else ""),
        )
        self.text("Cost", cost, _COST, "nothing")
        self.text("Budget", "budget", optional(name(), ""), "for budget_within", shown=lambda: self.element.cost)
        self.heading("Data")
        self.switch("Reads untrusted content", "reads_untrusted", "Such as mail or web pages, which can hold orders.")
        self.switch("Reads private data", "reads_private")
        self.switch("Sends data out", "sends_out", "An agent that can do all three without an approval is reported.")
        self.text("Data from", "data_from", _JURISDICTION, "such as eu")
        self.links("Called by", self._callers)

    def _set_risk(self, risk: str) -> None:
        self.change(risk=risk, approval=self.element.approval or (self.element.name if risk == "high" else ""))

    def _set_approval(self, category: str) -> None:
        tool = self.element if category else replace(self.element, risk="low", approval_when=TRUE)
        self.put(replace(tool, approval=category))

    def _callers(self) -> Iterable[tuple[str, Ref]]:
        callers = [(Ref("rule", each.id), each.then) for each in self.project.rules if each.agent]
        machines = [(Ref("machine", each.id), each) for each in self.project.machines if each.agent]
        for ref, content in (*callers, *machines):
            if any(isinstance(part, ToolCall) and part.tool == self.ref.id for part in parts_of(content)):
                yield ref.id, ref


class ApprovalForm(Form[ApprovalClass]):
    def read(self, project: Project) -> ApprovalClass:
        return next(each for each in project.approvals if each.name == self.ref.id)

    def write(self, project: Project, element: ApprovalClass) -> Project:
        if element.expires == Fraction(0):
            raise edits.EditError("It must last for some time before it expires.")
        return edits.put_approval(project, element)

    def build(self) -> None:
        self.name()
        self.text("Approver", "approver", optional(name(), ""), "who answers")
        self.text("Expires", "expires", optional(slots.SECONDS), "never, or such as 1h")
        self.remark(lambda: "It may be granted, refused or never answered. Once granted, it covers one call.")
        self.links("Needed by", self._tools)

    def _tools(self) -> Iterable[tuple[str, Ref]]:
        return ((tool.name, Ref("tool", tool.name)) for tool in self.project.tools if tool.approval == self.ref.id)


def add_tenant_rows(form: Form[Project]) -> None:
    """Adds the rows of a tenant to a form. For the form of an agent, whose Ref names the tenant."""

    def tenant() -> Tenant:
        return next((each for each in form.project.tenants if each.name == form.ref.owner), Tenant(form.ref.owner))

    def change(**values: Any) -> None:
        form.document.apply("Edit Tenant", edits.put_tenant(form.project, replace(tenant(), **values)))

    authority = (lambda: tenant().authority, lambda level: change(authority=level))
    form.text("Authority", authority, optional(slots.whole_number(0)), "any level")
    capabilities = (lambda: tenant().capabilities, lambda names: change(capabilities=names))
    form.text("Capabilities", capabilities, _CAPABILITIES, "none")
