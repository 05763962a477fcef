"""Faults that leave a project without a meaning. All of them are listed, each with its place."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from workbench.checks.home_validation import entities_without_state, known_states
from workbench.checks.machine_validation import machine_problems
from workbench.checks.property_validation import property_faults
from workbench.ir.lower.agents import has_agents, needs_expansion
from workbench.ir.lower.templates import instantiated
from workbench.language.printing import quote, show, show_number, show_step, show_value, show_variable
from workbench.language.problem_places import with_transition_ends
from workbench.model.events import expressions_of
from workbench.model.expressions import Compare, Expr, InState, Unknown, Value, Var, variables_in, walk
from workbench.model.footprints import machine_steps, property_expressions
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref, RefKind
from workbench.model.rules import Effect, Rule, Variable, fits
from workbench.model.steps import AgentStep, Step, ToolCall, Write, expressions_in, flatten
from workbench.model.tools import is_call_test


def problems_in(project: Project) -> list[Problem]:
    project, problems = instantiated(project)
    return problems or Validator().problems(project)


class Validator:
    """Remembers the rules that it has passed, for as long as the declarations and machines stay the same."""

    def __init__(self) -> None:
        self._project = Project()
        self._passed: dict[int, Rule] = {}
        self._in_variables: list[Problem] = []
        self._checked: tuple[Project, list[Problem]] = (self._project, [])

    def _in_machines(self, project: Project) -> list[Problem]:
        checked, problems = self._checked
        if (project.variables, project.machines, has_agents(project)) != (
            checked.variables,
            checked.machines,
            has_agents(checked),
        ):
            names = _References(project)
            problems = with_transition_ends(machine_problems(project), project) + [
                _problem(Ref("machine", machine.id), fault)
                for machine in project.machines
                for fault in dict.fromkeys(names.in_writes(machine_steps(machine)))
            ]
            self._checked = (project, problems)
        return problems

    def problems(self, project: Project) -> list[Problem]:
        names = _References(project)
        earlier = self._project
        if (project.variables, project.machines, names.has_agents) != (
            earlier.variables,
            earlier.machines,
            has_agents(earlier),
        ):
            self._project, self._passed = project, {}
            self._in_variables = list(_in_variables(project, names))
        problems = [*self._in_variables, *_in_assumptions(project, names), *self._in_machines(project)]
        known, passed = self._passed, {}
        for rule in project.rules:
            if id(rule) not in known and (faults := names.in_rule(rule)):
                problems += [_problem(Ref("rule", rule.id), fault) for fault in dict.fromkeys(faults)]
            else:
                passed[id(rule)] = rule
        self._passed = passed
        problems += _repeats([rule.id for rule in project.rules], "rule")
        problems += _repeats([claim.id for claim in project.properties], "property")
        if needs_expansion(project):
            from workbench.checks.agents.validation import agent_problems, inner_expressions

            problems += agent_problems(project)
            for subject, expression in inner_expressions(project):
                problems += [_problem(subject, fault) for fault in names.in_expressions([expression])]
        problems += entities_without_state(project)
        declared = known_states(project) | names.declared
        for claim in project.properties:
            faults = [*names.in_expressions(property_expressions(claim)), *property_faults(claim, declared)]
            if not claim.id.strip():
                faults.append("it has no name")
            if claim.within is not None and not names.is_duration(claim.within):
                faults.append(f"the deadline {show(claim.within)} is not a duration such as 5s, or a parameter")
            problems += [_problem(Ref("property", claim.id), fault) for fault in dict.fromkeys(faults)]
        return problems


class _References:
    def __init__(self, project: Project) -> None:
        self.declared = {each.var: each for each in project.variables}
        self.has_agents = has_agents(project)
        self._states = {machine.id: {state.id for state in machine.states} for machine in project.machines}

    def in_rule(self, rule: Rule) -> list[str]:
        faults = []
        if not rule.id.strip():
            faults.append("it has no id")
        if rule.agent and not (rule.agent.tenant.strip() and rule.agent.name.strip()):
            faults.append("its agent needs a tenant and a name")
        if rule.priority < 0 or rule.authority < 0:
            faults.append("priority and authority start from 0")
        expressions = [rule.when]
        for step in flatten(rule.then):
            if isinstance(step, Write):
                expressions += (step.target, step.value)
                if self.declared and step.target in self.declared and self.declared[step.target].type == "parameter":
                    faults.append(f"{show(step.target)} is a parameter, which nothing can write")
            elif isinstance(step, AgentStep) and not rule.agent:
                faults.append(f"the step '{show_step(step)}' needs an agent, and the rule has none")
            elif isinstance(step, ToolCall) and len(dict(step.arguments)) < len(step.arguments):
                faults.append(f"the call of {quote(step.tool)} gives an argument twice")
            else:
                expressions += expressions_in((step,))
        if rule.on:
            expressions += expressions_of(rule.on)
        if not _are_self_contained(expressions):
            faults += self.in_expressions(expressions)
        if self.declared:
            faults += self.in_writes(rule.then)
        return faults

    def in_writes(self, steps: Iterable[Step]) -> Iterator[str]:
        for step in flatten(steps):
            if isinstance(step, Write) and isinstance(step.value, Value):
                yield from self.misfit(step.target, step.value)

    def in_expressions(self, expressions: Iterable[Expr]) -> Iterator[str]:
        for expression in expressions:
            for node in walk(expression):
                if isinstance(node, Var):
                    if node.scope == "shared" and node not in self.declared:
                        advice = f"write {quote(node.name)} for the text, put its Thing before it, or declare it"
                        yield f"{show(node)} is not declared; {advice}"
                elif is_call_test(node) and not self.has_agents:
                    yield f"{show(node)} needs a rule or a machine with an agent, and the project has none"
                elif isinstance(node, InState):
                    if node.machine not in self._states:
                        yield f"there is no machine {quote(node.machine)}"
                    elif node.state not in self._states[node.machine]:
                        yield f"{quote(node.machine)} has no state {quote(node.state)}"

    def misfit(self, var: Var, value: Value) -> Iterator[str]:
        declared = self.declared.get(var)
        if declared and not fits(declared, value):
            what = "has a type and an initial value" if value.kind == "unset" else f"is {_type_in_words(declared)}"
            yield f"{show(var)} cannot be {show_value(value)}: it {what}"

    def is_duration(self, expression: Expr) -> bool:
        if isinstance(expression, Value):
            return expression.is_number and expression.data >= 0
        return self.only(expression, ("parameter",))

    def only(self, expression: Expr, types: Sequence[str]) -> bool:
        return all(var in self.declared and self.declared[var].type in types for var in variables_in(expression))


def _in_variables(project: Project, names: _References) -> Iterator[Problem]:
    counts = Counter(each.var for each in project.variables)
    for each in names.declared.values():
        faults = [*names.misfit(each.var, each.initial)] if each.initial else []
        if counts[each.var] > 1:
            faults.append(f"it is declared {counts[each.var]} times")
        if each.type == "enumeration" and not each.values:
            faults.append("an enumeration needs at least one value")
        if each.low is not None and each.high is not None and each.low > each.high:
            faults.append("its lowest value is above its highest")
        if not each.is_numeric and (each.low is not None or each.high is not None):
            faults.append("only a number can have a range")
        if each.input and each.type in ("clock", "parameter"):
            faults.append(f"a {each.type} cannot be an input")
        yield from (_problem(Ref("variable", show_variable(each.var)), fault) for fault in faults)


def _in_assumptions(project: Project, names: _References) -> Iterator[Problem]:
    for position, effect in enumerate(project.effects):
        for fault in _in_effect(effect, names):
            yield Problem(f"effect {position + 1}", fault, Ref("effect", str(position)))
    foreign = any(isinstance(node, InState | Unknown) for node in walk(project.initially))
    if foreign or not names.only(project.initially, ("parameter", "clock")):
        yield Problem("initial constraint", "it may speak of parameters and clocks only", Ref("project"))


def _in_effect(effect: Effect, names: _References) -> Iterator[str]:
    yield from names.in_expressions([effect.target])
    declared = names.declared.get(effect.target)
    if isinstance(effect.cause, Write) and not isinstance(effect.cause.value, Value):
        yield "its cause must be a command, or the write of a constant"
    if declared and declared.type in ("clock", "parameter"):
        yield f"{show(effect.target)} is a {declared.type}, which no effect can change"
    elif effect.change == "sets":
        yield from names.misfit(effect.target, effect.value) if effect.value else ["it needs the value that it sets"]
    elif declared and declared.type != "any" and not declared.is_numeric:
        yield f"{show(effect.target)} is not a number, so nothing {effect.change} it"


def _are_self_contained(expressions: list[Expr]) -> bool:
    """A quick way past the commonest expressions, which name nothing that has to be declared."""
    pending = expressions[:]
    for each in pending:
        if type(each) is Compare:
            pending += (each.left, each.right)
        elif each.scope == "shared" if type(each) is Var else type(each) is not Value:
            return False
    return True


def _type_in_words(declared: Variable) -> str:
    if declared.type == "enumeration":
        return f"one of {', '.join(map(quote, declared.values))}"
    low = "" if declared.low is None else f" from {show_number(declared.low)}"
    high = "" if declared.high is None else f" up to {show_number(declared.high)}"
    noun = {"boolean": "true or false", "text": "text", "integer": "an integer"}.get(declared.type, "a number")
    return noun + low + high


def _repeats(ids: list[str], kind: RefKind) -> list[Problem]:
    if len(set(ids)) == len(ids):
        return []
    repeated = ((each, count) for each, count in Counter(ids).items() if count > 1)
    return [_problem(Ref(kind, each), f"this name is used {count} times") for each, count in repeated]


def _problem(subject: Ref, message: str) -> Problem:
    return Problem(f"{subject.kind} {quote(subject.id)}", message, subject)
