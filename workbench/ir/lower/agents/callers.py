"""The rules and machines that act for an agent, and the tools that they call."""

from collections.abc import Container, Iterator, Sequence
from fractions import Fraction
from math import ceil
from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.language.printing import quote
from workbench.model.expressions import TRUE, And, Compare, Expr, Not, Or, Predicate, Var
from workbench.model.misfits import Misfits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule
from workbench.model.steps import HIGH_IMPACT, Approval, Ask, Atomic, Branch, Step, ToolCall, flatten
from workbench.model.tools import Tool
from workbench.model.traces import Participant

Bookkeeping: TypeAlias = Literal["ledger", "monitor"]


class Caller(Struct, frozen=True, eq=False):
    """A rule or a machine that has an agent."""

    ref: Ref
    agent: Agent
    bodies: tuple[tuple[Step, ...], ...]  # A rule has one. A machine has one for each entry, exit and transition.
    rule: Rule | None = None

    @property
    def title(self) -> str:
        return quote(self.ref.id) if self.rule else f"the machine {quote(self.ref.id)}"

    @property
    def subject(self) -> str:
        """The title at the start of a sentence."""
        return self.title[0].upper() + self.title[1:]

    @property
    def can_wait(self) -> bool:
        return self.rule is not None and self.rule.is_automation

    @property
    def is_level_triggered(self) -> bool:
        """Whether it is a level-triggered rule, which keeps its calls and grants for the checks of pairs."""
        return self.rule is not None and not self.rule.is_automation

    def at_once(self, steps: Sequence[Step]) -> list[Step]:
        """The upkeep of one call or one answer. Triggers see each write of an automation, and must see this whole."""
        return [Atomic(tuple(steps))] if self.can_wait and steps else [*steps]

    def steps(self) -> Iterator[Step]:
        return (step for body in self.bodies for step in flatten(body))


class Cast:
    """Who acts in a project, and what they are called in traces."""

    def __init__(self, project: Project) -> None:
        self.tools = {tool.name: tool for tool in project.tools}
        self.misfits = Misfits(project)
        self.callers = [
            Caller(Ref("rule", rule.id), rule.agent, (rule.then,), rule)
            for rule in project.rules
            if rule.agent and rule.enabled
        ]
        for machine in project.machines:
            if machine.agent:
                bodies = [body for state in machine.states for body in (state.entry, state.exit)]
                bodies += [transition.steps for transition in machine.transitions]
                self.callers.append(Caller(Ref("machine", machine.id), machine.agent, tuple(bodies)))
        self.tenants = sorted({caller.agent.tenant for caller in self.callers})

    def tool(self, call: ToolCall) -> Tool:
        """The declaration, or else what the call itself says of its tool."""
        return self.tools.get(call.tool) or Tool(
            call.tool, risk="high" if call.capability == HIGH_IMPACT else "low", jurisdiction=call.jurisdiction
        )

    def askers(self, classes: Container[str]) -> set[Agent]:
        """The agents that ask for an approval of one of the classes."""
        return {
            caller.agent
            for caller in self.callers
            if any(isinstance(step, Approval | Ask) and step.category in classes for step in caller.steps())
        }

    def qualified(self, name: str, tenant: str) -> str:
        return f"{name} of {tenant}" if tenant and self.tenants != [tenant] else name

    def participant(self, agent: Agent) -> Participant:
        return Participant("agent", self.qualified(agent.name, agent.tenant))


def choice(name: str) -> Var:
    """A value that the outside world picks anew in each step. Unlike an input, it is never part of a state."""
    return Var("hidden", "outside", name)


def least_level(condition: Expr, outcome: bool = True) -> int:
    """The level of authority that a condition needs to have that outcome."""
    if isinstance(condition, Not):
        return least_level(condition.operand, not outcome)
    if isinstance(condition, And | Or):
        join = max if isinstance(condition, And) == outcome else min
        return join((least_level(each, outcome) for each in condition.operands), default=0)
    if isinstance(condition, Predicate) and condition.name.startswith("authority") and outcome:
        return ceil(Fraction(condition.arguments[0].data))
    return 0


def is_set(flag: Var) -> Expr:
    return Compare("==", flag, TRUE)


def implied(condition: Expr, then: Sequence[Step], otherwise: Sequence[Step] = ()) -> Branch:
    """A branch that the author did not write."""
    return Branch(condition, tuple(then), tuple(otherwise), implied=True)


def provided(condition: Expr, *steps: Step) -> list[Step]:
    return [*steps] if condition == TRUE or not steps else [implied(condition, steps)]
