"""A project's rules as rule JSON. A rule that would mean something else there is refused."""

import json
from fractions import Fraction
from typing import Any

from workbench.formats.export_obstacles import Obstacles
from workbench.formats.rule_json.reading import read
from workbench.formats.rule_json.terms import COMPARISONS
from workbench.language.printing import show, show_step, show_value, show_variable
from workbench.model.expressions import (
    MIRRORED,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Predicate,
    Value,
    Var,
    conjuncts,
    number,
    variables_in,
)
from workbench.model.plain import is_numeric
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.properties import EMPTY_CONJUNCTION, Property
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable
from workbench.model.steps import DEFAULT_SHAPE, HIGH_IMPACT, Approval, Grant, Invoke, Step, ToolCall, Write

_NAMES = {operator: name for name, operator in COMPARISONS.items()}


def write(project: Project) -> str:
    """Writes rule JSON, one rule a line.

    Types, effects, machines and properties that have no form here stay in the project.
    """
    writer = _RuleJsonWriter(project)
    document = writer.document()
    writer.obstacles.raise_any()
    return _text(document)


def revise(text: str, project: Project) -> str:
    """The file that has become this project. Nothing may be left out, and the rules that stay keep their form."""
    writer, old, before = _RuleJsonWriter(project), json.loads(text), read(text)
    document = writer.document()
    writer.refuse_the_rest()
    writer.obstacles.raise_any()
    entries = dict(zip(before.rules, old if isinstance(old, list) else old["rules"], strict=True))
    document["rules"] = [entries.get(rule, new) for rule, new in zip(project.rules, document["rules"], strict=True)]
    if isinstance(old, list):
        return _text(document) if len(document) > 1 else _listed(document["rules"], "") + "\n"
    return _text({key: old[key] for key in ("name", "description") if key in old} | document)


def _text(document: dict[str, Any]) -> str:
    return "{\n" + ",\n".join(f'  "{key}": {_listed(held, "  ")}' for key, held in document.items()) + "\n}\n"


def _listed(held: Any, margin: str) -> str:
    if not isinstance(held, list | tuple):
        return json.dumps(held, ensure_ascii=False)
    return "[" + ",".join(f"\n{margin}  {json.dumps(entry, ensure_ascii=False)}" for entry in held) + f"\n{margin}]"


def obstacles(project: Project) -> list[Problem]:
    try:
        write(project)
    except ProblemsError as error:
        return list(error.problems)
    return []


class _RuleJsonWriter:
    def __init__(self, project: Project) -> None:
        self._tools = {tool.name: tool for tool in project.tools}
        self.obstacles = Obstacles("Rule JSON")
        self._project = project
        self._declarations = {each.var: each for each in project.variables}

    def document(self) -> dict[str, Any]:
        project = self._project
        document: dict[str, Any] = {"rules": [self.rule(rule) for rule in project.rules]}
        if project.settings.jurisdictions is not None:
            document["jurisdictions"] = project.settings.jurisdictions
        initial = [
            bound for each in project.variables if each.initial and (bound := self.binding(each.var, each.initial))
        ]
        properties = [entry for claim in project.properties if not project.machines and (entry := self.claim(claim))]
        return document | {
            key: entries for key, entries in (("initial", initial), ("properties", properties)) if entries
        }

    def refuse_the_rest(self) -> None:
        """Notes as obstacles all that `document` leaves out."""
        project = self._project
        lost = [(Ref("machine", machine.id), "machines") for machine in project.machines]
        lost += ((Ref("property", each.id), "such a property") for each in project.properties if not self.claim(each))
        lost += (
            (Ref("variable", show_variable(each.var)), "its declaration")
            for each in project.variables
            if each != Variable(each.var, initial=each.initial)
            or (each.initial and not self.binding(each.var, each.initial))
        )
        lost += [(Ref("project"), "physical effects")] * bool(project.effects)
        for subject, what in lost:
            self.obstacles.subject = subject
            self.obstacles.add(f"{what}; a project file can")

    def rule(self, rule: Rule) -> dict[str, Any]:
        self.obstacles.subject = Ref("rule", rule.id)
        if rule.is_automation:
            self.obstacles.add("a rule with events or waits, or one that is disabled")
            return {}
        entry: dict[str, Any] = {"id": rule.id}
        if rule.agent:
            self._home = ("tenant", rule.agent.tenant)
            entry["agent_id"] = [rule.agent.tenant, rule.agent.name]
        else:
            # A trigger can only read the Thing that its rule is bound to.
            read = [var.owner for var in variables_in(rule.when) if var.scope == "thing"]
            written = [step.target.owner for step in rule.then if isinstance(step, Write)]
            entry["thing_id"] = next(filter(None, (*read, rule.thing, *written, "environment")))
            self._home = ("thing", entry["thing_id"])
        entry["trigger"] = self._trigger(rule.when)
        steps = [self._step(step, rule) for step in rule.then if not isinstance(step, Grant)]
        entry["invocations" if rule.agent else "actions"] = steps
        if rule.agent:
            entry["capability_grants"] = [_grant(step) for step in rule.then if isinstance(step, Grant)]
        if rule.agent or rule.authority:
            entry["authority_required"] = rule.authority
        entry["priority"] = rule.priority
        if rule.description:
            entry["description"] = rule.description
        return entry | {key: each for key, each in json.loads(rule.extra or "{}").items() if key not in entry}

    def binding(self, var: Expr, value: Expr) -> list[Any] | None:
        if not isinstance(var, Var) or not isinstance(value, Value) or var.scope not in ("thing", "env"):
            return None
        place = ("thing_state", var.owner) if var.scope == "thing" else ("env_state",)
        try:
            return [*place, var.name, _plain(self._as_held(var, value))]
        except ValueError:
            return None

    def claim(self, claim: Property) -> dict[str, Any] | None:
        bindings = [
            self.binding(test.left, test.right) if isinstance(test, Compare) and test.operator == "==" else None
            for test in conjuncts(claim.condition)
            if test != EMPTY_CONJUNCTION
        ]
        if not all(bindings):
            return None
        if claim.kind == "never":
            return {"id": claim.id, "never": bindings}
        return (
            {"id": claim.id, "eventually": bindings[0]} if claim.kind == "eventually" and len(bindings) == 1 else None
        )

    def _as_held(self, var: Var, value: Value) -> Value:
        """A value as the file is to spell it.

        The file has no types, so a declared number must have one spelling throughout.
        """
        return number(value.data) if value.is_number and is_numeric(var, self._declarations) else value

    def _trigger(self, condition: Expr) -> Any:
        match condition:
            case Value():
                return ["always"] if condition == TRUE else ["not", ["always"]]
            case Not(operand):
                return ["not", self._trigger(operand)]
            case And(operands) | Or(operands):
                return _binary("and" if isinstance(condition, And) else "or", list(map(self._trigger, operands)))
            case Compare(operator, Value() as left, Var() as right):
                return self._trigger(Compare(MIRRORED[operator], right, left))
            case Compare(operator, Var() as var, Value() as compared):
                return self._test(condition, var, compared)
            case Predicate(name, tenant, arguments) if ("tenant", tenant) == self._home:
                first, *bounds = map(self._value, arguments)
                return [name, first, ["interval", *bounds]] if bounds else [name, first]
        return self.obstacles.add(f"the test {show(condition)}")

    def _test(self, test: Compare, var: Var, compared: Value) -> Any:
        if var.scope != "env" and (var.scope, var.owner) != self._home:
            return self.obstacles.add(f"a test of {show_variable(var)} here: a trigger reads one Thing or tenant")
        declared = self._declarations.get(var)
        if test.operator == "!=":
            if not declared or declared.type == "any" or not (declared.initial and self.binding(var, declared.initial)):
                return self.obstacles.add(f"{show(test)}, which is false while unset; write not (... == ...)")
            return ["not", self._test(Compare("==", var, compared), var, compared)]
        if test.operator != "==" and not compared.is_number:
            return self.obstacles.add(f"the test {show(test)}")
        kind = "env" if var.scope == "env" else "prop"
        inclusive_env = kind == "env" and test.operator in ("<=", ">=")
        if not inclusive_env and not (
            test.operator == "==" and compared.is_number and is_numeric(var, self._declarations)
        ):
            return [f"{kind}_{_NAMES[test.operator]}", var.name, self._value(compared)]
        plain = number(compared.data)
        spellings = dict.fromkeys((plain, Value("real", Fraction(plain.data))))
        tests = [[f"{kind}_eq", var.name, self._value(each)] for each in spellings]
        if inclusive_env:
            tests.insert(0, ["env_lt" if test.operator == "<=" else "env_gt", var.name, self._value(compared)])
        return _binary("or", tests)

    def _step(self, step: Step, rule: Rule) -> Any:
        match step:
            case Write(Var("thing" | "env") as var, Value() as written) if not rule.agent:
                place = ["set_env"] if var.scope == "env" else ["set_prop", var.owner]
                return [*place, var.name, self._value(self._as_held(var, written))]
            case Invoke(thing, command, "") if not rule.agent:
                return ["invoke", thing, command]
            case Approval(category) if rule.agent:
                return ["require_approval", category]
            case ToolCall() if rule.agent and (call := self._spelled_out(step)):
                arguments = {key: self._value(each) for key, each in call.arguments if isinstance(each, Value)}
                if len(arguments) == len(call.arguments):
                    return ["invoke_tool", call.tool, arguments, call.capability, call.jurisdiction]
        return self.obstacles.add(f"the step {show_step(step)} in an {'agent' if rule.agent else 'IoT'} rule")

    def _spelled_out(self, call: ToolCall) -> ToolCall | None:
        """The call with what the declaration of its tool says, if the format has room for that."""
        if tool := self._tools.get(call.tool):
            chosen = len(tool.arguments) > len(call.arguments)
            if chosen or tool.approval_when != TRUE or (tool.approval and tool.capability):
                return None
            capability = HIGH_IMPACT if tool.approval else tool.capability or "basic"
            call = ToolCall(call.tool, call.arguments, capability, tool.jurisdiction.strip().lower())
        return call if call.capability and call.jurisdiction else None

    def _value(self, value: Value) -> Any:
        try:
            return _plain(value)
        except ValueError:
            return self.obstacles.add(f"the value {show_value(value)} exactly")


def _plain(value: Value) -> Any:
    """A value as JSON data. Raises ValueError for one that JSON cannot spell."""
    if value.kind == "interval":
        return ["interval", *(_plain(number(bound)) for bound in value.data)]
    if value.kind == "jurisdiction":
        return ["jurisdiction", value.data]
    if value.kind == "unset":
        raise ValueError
    if value.kind != "real":
        return value.data
    if abs(value.data) > 1e308 or value.data not in (Fraction(float(value.data)), Fraction(repr(float(value.data)))):
        raise ValueError
    return float(value.data)


def _binary(connective: str, operands: list[Any]) -> Any:
    if len(operands) == 1:
        return operands[0]
    middle = len(operands) // 2
    return [connective, _binary(connective, operands[:middle]), _binary(connective, operands[middle:])]


def _grant(step: Grant) -> Any:
    return step.capability if step.shape == DEFAULT_SHAPE else ["cap", step.capability, step.shape]
