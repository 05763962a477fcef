"""The places where tools are called. An argument that a call leaves to the language model can be anything."""

from collections import Counter
from collections.abc import Collection, Iterable
from math import ceil, floor

from msgspec import Struct
from msgspec.structs import replace

from workbench.ir.lower.agents.callers import Caller, Cast, choice
from workbench.ir.lower.agents.known_at_calls import Approach, approaches
from workbench.language.printing import quote
from workbench.model.expressions import (
    FALSE,
    UNSET,
    And,
    Arithmetic,
    CallFilter,
    Compare,
    Expr,
    Not,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    number,
    rewrite,
    variables_in,
    walk,
)
from workbench.model.rules import Variable
from workbench.model.steps import ToolCall
from workbench.model.tools import Tool, ToolArgument


class Site(Struct, frozen=True, eq=False):
    caller: Caller
    call: ToolCall
    tool: Tool
    arguments: dict[str, Expr]  # Those that are written and those that are chosen.
    choices: tuple[Variable, ...]
    approaches: frozenset[Approach]
    misfits: dict[Var, Expr]  # When each written argument is not of its type, or is no number if it has no type.

    def is_among(self, calls: CallFilter, tenant: str) -> bool:
        """Whether the filter picks out this call, as far as the tool and the agent decide that."""
        agent = self.caller.agent
        return (
            tenant in ("", agent.tenant) and calls.agent in ("", agent.name) and any(map(self.tool.is_in, calls.tools))
        )

    def may_share_a_step(self, other: "Site") -> bool:
        """Whether one step can make a call at each. Machines take an event together."""
        if other is self:
            return self.caller.can_wait
        return other.caller is self.caller or not (self.caller.rule or other.caller.rule)

    def is_surely_excused(self, calls: CallFilter, classes: Collection[str], cast: Cast) -> bool:
        """Whether on every path the filter's condition fails, or an approval of the classes has just been granted."""
        condition = self.bound(calls.where)

        def may_use_it(call: ToolCall) -> bool:
            tool = cast.tool(call)
            return tool.approval in classes or any(map(tool.is_in, calls.tools))

        return all(
            each.refutes(condition) or any(each.brings_approval(category, may_use_it) for category in classes)
            for each in self.approaches
        )

    def bound(self, expression: Expr) -> Expr:
        """The expression with this call's arguments in place of their names.

        Nothing says what a tool makes of an argument of another type, so a test of one is an unknown. An argument
        without a type is expected to be a number where it is ordered or computed with.
        """
        typed = {Var("argument", "", each.name) for each in self.tool.arguments if each.type != "any"}
        numbers = {Var("argument", "", name) for name in self.tool.numbers}

        def by_amount(node: Expr) -> Expr:
            """What takes the place of a number need not be declared one, and then its spelling would count."""
            match node:
                case Compare("==" | "!=" as operator, left, right) if left in numbers or right in numbers:
                    equal = And((Compare("<=", left, right), Compare(">=", left, right)))
                    return equal if operator == "==" else And((node, Not(equal)))
            return node

        def doubted(node: Expr) -> Expr:
            expected = typed.union(_amounts_in(node)) if isinstance(node, Compare) else ()
            read = [var for var in variables_in(node) if var in expected and var in self.misfits] if expected else []
            if not read:
                return by_amount(node)
            misfit = any_of(self.misfits[var] for var in read)
            names = " or ".join(var.name for var in read)
            wanted = "of its type" if typed.issuperset(read) else "a number"
            doubt = Unknown(f"what {quote(self.tool.name)} does in {self.caller.title} if {names} is not {wanted}")
            return any_of([all_of([Not(misfit), by_amount(node)]), all_of([misfit, doubt])])

        def bind(node: Expr) -> Expr:
            return self.arguments.get(node.name, UNSET) if isinstance(node, Var) and node.scope == "argument" else node

        return rewrite(rewrite(expression, doubted), bind)


def sites_of(caller: Caller, cast: Cast) -> list[Site]:
    """The places where the caller calls a tool, in the order of its steps."""
    sites = []
    seen: Counter[str] = Counter()
    calls = (step for step in caller.steps() if isinstance(step, ToolCall))
    for call, paths in zip(calls, approaches(caller), strict=True):
        tool, written = cast.tool(call), dict(call.arguments)
        seen[tool.name] += 1
        place = f"{tool.name}{f' {seen[tool.name]}' if seen[tool.name] > 1 else ''} in {caller.title}"
        choices = {
            each.name: _chosen(each, f"{each.name} for {place}", caller)
            for each in tool.arguments
            if each.name not in written
        }
        arguments = written | {name: chosen.var for name, chosen in choices.items()}
        sites.append(Site(caller, call, tool, arguments, tuple(choices.values()), paths, _misfits(call, tool, cast)))
    return sites


def _misfits(call: ToolCall, tool: Tool, cast: Cast) -> dict[Var, Expr]:
    """Any number can be tested, and a variable that is not set yet gives no amount. A computation must give one."""
    arguments, found = {each.name: each for each in tool.arguments}, {}
    for name, value in call.arguments:
        declared = arguments.get(name, ToolArgument(name)).declaration(Var("argument", "", name))
        if declared.is_numeric or declared.type == "any":
            declared = replace(declared, type="number")
            if not (isinstance(value, Var) and cast.misfits.is_always_given(declared, value)):
                declared = replace(declared, initial=number(0))
        if (test := cast.misfits.test(declared, value)) != FALSE:
            found[declared.var] = test
    return found


def _amounts_in(test: Compare) -> list[Var]:
    """The variables that a test orders or computes with."""
    if test.operator not in ("==", "!="):
        return variables_in(test)
    return [var for node in walk(test) if isinstance(node, Arithmetic) for var in variables_in(node)]


def choices_in(sites: Iterable[Site]) -> list[Variable]:
    return [chosen for site in sites for chosen in site.choices]


def _chosen(argument: ToolArgument, name: str, caller: Caller) -> Variable:
    """The variable for an argument that the language model chooses.

    A level-triggered rule is sure to fire if it can change something. An input keeps that from forcing a choice.
    """
    is_input = caller.is_level_triggered
    declared = argument.declaration(Var("ledger", caller.agent.tenant, name) if is_input else choice(name))
    return replace(declared, input=is_input, initial=_some_value(declared))


def _some_value(declared: Variable) -> Value:
    if not declared.is_numeric:
        return FALSE if declared.type == "boolean" else next(iter(declared.listed), Value("text", "…"))
    whole = declared.type == "integer"
    if declared.low is not None:
        return number(ceil(declared.low) if whole else declared.low)
    return number(0 if declared.high is None else min(0, floor(declared.high)))
