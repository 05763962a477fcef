"""Turns IMITATOR's files into a project with the same runs."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

from workbench.formats.files import refusal
from workbench.formats.imitator.scanner import FINAL, Mark
from workbench.formats.imitator.syntax import (
    ELAPSED,
    Declaration,
    ImitatorAutomaton,
    ImitatorLocation,
    ImitatorModel,
    ImitatorQuery,
    ModelParser,
    parse_query,
)
from workbench.formats.imitator.terms import ACCEPTING, calculate
from workbench.formats.imported import FileLine, Imported
from workbench.language.printing import show
from workbench.model.edits.lookup import fresh_name
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Arithmetic,
    Compare,
    Conditional,
    Expr,
    InState,
    Value,
    Var,
    all_of,
    any_of,
    number,
    rewrite,
    shared,
    variables_in,
    walk,
)
from workbench.model.machines import Machine, State, Transition
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Write, expressions_in, flatten, rewrite_steps

ACCEPTING_MARK = ("imitator.accepting", "")


def read(paths: Sequence[Path]) -> Imported:
    """Reads one model and any property files. With none given, `NAME.imiprop` beside `NAME.imi` is read."""
    queries = [path for path in paths if path.suffix.lower() == ".imiprop"]
    models = [path for path in paths if path not in queries]
    if len(models) != 1:
        raise refusal(paths[0], "give one IMITATOR model (.imi), followed by its property file (.imiprop)")
    source = ImitatorModel()
    ModelParser(models[0], source).parse()
    beside = models[0].with_suffix(".imiprop")
    for path in queries or ([beside] if beside.is_file() else []):
        parse_query(path, source)
    if not source.automata and not source.problems:
        raise refusal(models[0], "the model has no automaton")
    if source.problems:
        raise ProblemsError(source.problems)
    if not source.queries:
        source.notes.append(Problem(str(models[0]), "no property file was given, so only the structure is checked"))
    return _Resolver(source).imported(models[0].stem)


class _Resolver:
    def __init__(self, source: ImitatorModel) -> None:
        self._source = source
        self._places: dict[Ref, FileLine] = {}
        self._declared: dict[str, Declaration] = {}
        self._constants: dict[str, Value] = {}
        self._starts: dict[str, Value] = {}
        self._initial_locations: dict[str, str] = {}

    def imported(self, name: str) -> Imported:
        source = self._source
        self._declare()
        self._check_names()
        self._check_types()
        self._stop_at_problems()
        constraints = self._initialise()
        blocked = self._blocked_actions()
        written = {
            step.target.name
            for automaton in source.automata
            for location in automaton.locations
            for edge in location.edges
            if not (edge.action and edge.action.text in blocked)
            for step in flatten(edge.steps)
            if isinstance(step, Write)
        }
        for variable, declaration in self._declared.items():
            # Here a variable that nothing writes would be an input; in IMITATOR it keeps its value.
            if variable in self._starts and variable not in written and declaration.type != "clock":
                self._constants[variable] = self._starts[variable]
        self._check_divisions()
        machines = tuple(self._machine(automaton, blocked) for automaton in source.automata)
        properties = tuple(self._property(query, machines, constraints) for query in source.queries)
        self._stop_at_problems()
        variables = tuple(filter(None, map(self._variable, self._declared.values())))
        for probe, size in source.uses.indices.items():
            variables += (Variable(probe, "integer", low=Fraction(0), high=Fraction(size - 1), initial=number(0)),)
        if any(ELAPSED in variables_in(claim.condition) for claim in properties):
            variables += (Variable(ELAPSED, "clock"),)
        project = Project(
            name, variables=variables, machines=machines, initially=all_of(constraints), properties=properties
        )
        return Imported(project, "imitator", tuple(source.notes), texts=source.texts, places=self._places)

    def _report(self, mark: Mark, message: str) -> None:
        self._source.problems.append(mark.problem(message))

    def _stop_at_problems(self) -> None:
        if self._source.problems:
            raise ProblemsError(dict.fromkeys(self._source.problems))

    def _declare(self) -> None:
        for declaration in self._source.declarations:
            name = declaration.name
            earlier = self._declared.setdefault(name.text, declaration)
            if (earlier.type, earlier.value) != (declaration.type, declaration.value):
                self._report(name, f"{name.text} is declared twice, in different ways")
            if declaration.value is not None and declaration.type == "clock":
                self._report(name, "a clock cannot be a constant; give its first value in init")
            elif declaration.value is not None:
                self._constants[name.text] = self._constant(name, declaration.value)

    def _check_names(self) -> None:
        source = self._source
        for name in (*source.uses.variables, *source.uses.assigned, *(name for name, _ in source.assignments)):
            if name.text not in self._declared:
                self._report(name, f"{name.text} is not declared")
        for name in source.uses.assigned:
            if name.text in self._constants or self._type(name.text) == "parameter":
                self._report(name, f"{name.text} is a parameter or a constant, and cannot be assigned")
        self._refuse_repeats(automaton.name for automaton in source.automata)
        locations = {each.name.text: {location.name.text for location in each.locations} for each in source.automata}
        named = list(source.uses.locations)
        for automaton in source.automata:
            self._refuse_repeats(location.name for location in automaton.locations)
            actions = {action.text for action in automaton.actions}
            for edge in (edge for location in automaton.locations for edge in location.edges):
                named.append((automaton.name, edge.target))
                if edge.action and edge.action.text not in actions:
                    self._report(edge.action, f"{edge.action.text} is not among the actions of {automaton.name.text}")
        for owner, location in named:
            if owner.text not in locations:
                self._report(owner, f"there is no automaton {owner.text}")
            elif location.text not in locations[owner.text]:
                self._report(location, f"{owner.text} has no location {location.text}")

    def _check_types(self) -> None:
        """Reports a name that is used both as a number and as a truth.

        Here a number is simply never equal to True, so the guard would be false without a word.
        """

        def is_boolean(value: Expr) -> bool:
            if isinstance(value, Conditional):
                return is_boolean(value.then)
            return value in (TRUE, FALSE) or (isinstance(value, Var) and self._type(value.name) == "boolean")

        conditions = [(query.start, query.condition) for query in self._source.queries]
        for location in (location for automaton in self._source.automata for location in automaton.locations):
            conditions.append((location.name, location.invariant))
            conditions += ((e.start, each) for e in location.edges for each in (e.guard, *expressions_in(e.steps)))
        for mark, condition in conditions if not self._source.problems else ():
            for test in (node for node in walk(condition) if isinstance(node, Compare)):
                if is_boolean(test.left) != is_boolean(test.right):
                    self._report(mark, f"{show(test.left)} is used both as a number and as True or False here")

    def _refuse_repeats(self, names: Iterable[Mark]) -> None:
        seen = set()
        for name in names:
            if name.text in seen:
                self._report(name, f"{name.text} is defined twice")
            seen.add(name.text)

    def _type(self, name: str) -> str:
        return self._declared[name].type if name in self._declared else ""

    def _evaluate(self, expression: Expr) -> Expr:
        def fold(node: Expr) -> Expr:
            if isinstance(node, Arithmetic):
                return calculate(node.operator, node.left, node.right)
            return self._constants.get(node.name, node) if isinstance(node, Var) else node

        return rewrite(expression, fold)

    def _constant(self, name: Mark, expression: Expr) -> Value:
        value = self._evaluate(expression)
        if isinstance(value, Value) and value.is_number != (self._type(name.text) == "boolean"):
            return value
        self._report(name, f"{name.text} needs a constant of its type here")
        return number(0)

    def _initialise(self) -> list[Expr]:
        """Records first values and locations, and gives the constraints that remain."""
        source, remaining = self._source, []
        for name, expression in source.assignments:
            value = self._constant(name, expression)
            if name.text in self._constants or self._type(name.text) in ("clock", "parameter"):
                self._report(name, f"{name.text} is not a discrete variable")
            elif self._starts.setdefault(name.text, value) != value:
                self._report(name, f"{name.text} is given two first values")
        for mark, constraint in source.constraints:
            if isinstance(constraint, InState):
                if self._initial_locations.setdefault(constraint.machine, constraint.state) != constraint.state:
                    self._report(mark, f"{constraint.machine} is given two initial locations")
            elif not self._fixes_a_start(constraint):
                remaining.append(constraint)
        for variable, declaration in self._declared.items():
            if declaration.type not in ("clock", "parameter") and variable not in self._constants | self._starts:
                self._starts[variable] = FALSE if declaration.type == "boolean" else number(0)
                source.notes.append(declaration.name.problem(f"init does not set {variable}, so it starts at zero"))
        return [
            rewrite(each, lambda node: self._starts.get(node.name, node) if isinstance(node, Var) else node)
            for each in remaining
        ]

    def _fixes_a_start(self, constraint: Expr) -> bool:
        if isinstance(constraint, Compare) and constraint.operator == "==":
            left, right = self._evaluate(constraint.left), self._evaluate(constraint.right)
            for var, value in ((left, right), (right, left)):
                if isinstance(var, Var) and isinstance(value, Value) and self._type(var.name) != "parameter":
                    return self._starts.setdefault(var.name, value) == value
        return False

    def _blocked_actions(self) -> set[str]:
        blocked = set()
        for automaton in self._source.automata:
            used = {edge.action.text for location in automaton.locations for edge in location.edges if edge.action}
            for action in automaton.actions:
                if action.text not in used:
                    blocked.add(action.text)
                    message = f"{automaton.name.text} declares {action.text} but never takes it, so no automaton can"
                    self._source.notes.append(action.problem(message))
        return blocked

    def _check_divisions(self) -> None:
        for division in self._source.uses.divisions:
            if any(self._type(name) == "integer" for name in division.neighbours):
                quotient = self._evaluate(division.quotient)
                if not (isinstance(quotient, Value) and quotient.kind == "integer"):
                    self._report(
                        division.mark, "division of int values is not supported unless it is of constants and exact"
                    )

    def _inlined(self, node: Expr) -> Expr:
        """Replaces a boolean constant by its value.

        Numeric constants keep their names, as parameters with a value. The model has no boolean ones.
        """
        if isinstance(node, Var) and self._type(node.name) == "boolean":
            return self._constants.get(node.name, node)
        if isinstance(node, Compare) and node.left in (TRUE, FALSE) and node.right in (TRUE, FALSE):
            return TRUE if (node.left == node.right) == (node.operator == "==") else FALSE
        return node

    def _machine(self, automaton: ImitatorAutomaton, blocked: set[str]) -> Machine:
        name = automaton.name.text
        self._places[Ref("machine", name)] = automaton.name.place
        states = [self._state(location, name) for location in automaton.locations]
        transitions = []
        if name in self._initial_locations:
            start = fresh_name("start", {state.id for state in states})
            states.insert(0, State(start, "initial", anonymous=True))
            transitions.append(Transition("t0", start, (self._initial_locations[name],)))
        else:
            self._report(automaton.name, f"init does not give {name} a location")
        for location in automaton.locations:
            for edge in location.edges:
                events = (edge.action.text,) if edge.action else ()
                guard, steps = rewrite(edge.guard, self._inlined), rewrite_steps(edge.steps, self._inlined)
                if blocked.intersection(events):
                    guard, steps = FALSE, ()
                identifier = f"t{len(transitions)}"
                transitions.append(
                    Transition(identifier, location.name.text, (edge.target.text,), events, guard, steps)
                )
                self._places[Ref("transition", identifier, name)] = edge.start.place
        return Machine(name, tuple(states), tuple(transitions), imported_from="imitator")

    def _state(self, location: ImitatorLocation, machine: str) -> State:
        self._places[Ref("state", location.name.text, machine)] = location.name.place
        rates: dict[Var, Fraction] = {}
        for clock, expression in location.rates:
            rate = Fraction(self._constant(clock, expression).data)
            if self._type(clock.text) != "clock":
                self._report(clock, f"{clock.text} is not a clock")
            elif rates.setdefault(shared(clock.text), rate) != rate:
                self._report(clock, f"{clock.text} is given two rates")
        return State(
            location.name.text,
            "final" if FINAL in location.flags and not location.edges else "normal",
            invariant=rewrite(location.invariant, self._inlined),
            urgent="urgent" in location.flags,
            rates=tuple(rates.items()),
            kept=(ACCEPTING_MARK,) if "accepting" in location.flags else (),
        )

    def _variable(self, declaration: Declaration) -> Variable | None:
        name = declaration.name.text
        var, start = shared(name), self._starts.get(name)
        if name in self._constants:
            return None if declaration.type == "boolean" else Variable(var, "parameter", initial=self._constants[name])
        if declaration.type == "clock":
            return Variable(var, "clock", initial=None if start == number(0) else start, free_start=start is None)
        return Variable(var, declaration.type, initial=start)

    def _property(self, query: ImitatorQuery, machines: Sequence[Machine], constraints: Sequence[Expr]) -> Property:
        accepting = any_of(
            InState(machine.id, state.id) for machine in machines for state in machine.states if state.kept
        )
        condition = rewrite(query.condition, lambda node: accepting if node == ACCEPTING else self._inlined(node))
        unknown = [name for name in self._declared if self._type(name) == "parameter" and name not in self._constants]
        for name in query.projection:
            if name.text not in unknown:
                self._report(name, f"{name.text} is not a parameter")
        shown = [name.text for name in query.projection]
        if not shown:
            used = _influential(machines, condition, constraints)
            shown = [] if used.issuperset(unknown) else [name for name in unknown if name in used]
        taken = {ref.id for ref in self._places if ref.kind == "property"}
        identifier = fresh_name(query.start.path.stem, taken)
        self._places[Ref("property", identifier)] = query.start.place
        return Property(identifier, query.kind, condition, parameters=tuple(shown), is_query=query.kind == "eventually")


def _influential(machines: Sequence[Machine], condition: Expr, constraints: Sequence[Expr]) -> set[str]:
    """The names that a run reads, and those that `init` ties to them. IMITATOR's answer leaves out the others."""
    expressions = [condition]
    for machine in machines:
        expressions += (state.invariant for state in machine.states)
        for transition in machine.transitions:
            expressions += (transition.guard, *expressions_in(transition.steps))
    used = {var.name for expression in expressions for var in variables_in(expression)}
    groups = [{var.name for var in variables_in(constraint)} for constraint in constraints]
    while tied := [group for group in groups if not used.isdisjoint(group) and not group <= used]:
        used.update(*tied)
    return used
