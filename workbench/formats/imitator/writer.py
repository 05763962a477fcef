"""Writes flat, synchronising machines as an IMITATOR model, with one file for each property."""

import re
from pathlib import Path

from workbench.formats.export_obstacles import Obstacles
from workbench.formats.imitator.reader import ACCEPTING_MARK
from workbench.formats.imitator.scanner import FINAL, KEYWORDS, NAME
from workbench.formats.imitator.syntax import QUERIES
from workbench.formats.imitator.terms import COMPARISONS
from workbench.language.printing import show, show_step
from workbench.model.edits.lookup import fresh_name
from workbench.model.edits.renaming import renamed
from workbench.model.expressions import (
    TRUE,
    And,
    Arithmetic,
    Compare,
    Expr,
    InState,
    Not,
    Or,
    Value,
    Var,
    conjuncts,
    variables_in,
)
from workbench.model.machines import TOP, Hierarchy, Machine, State, Transition
from workbench.model.project import Project, is_imitator
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Branch, Step, Write

# Words that IMITATOR's own lexers reserve, beyond those that our reader needs.
_ALSO_RESERVED = """action and array begin binary controllable done downto fn for from function inf infinity instantiate
list or queue rat return stack synt_var template to uncontrollable void"""
_RESERVED = KEYWORDS.union(_ALSO_RESERVED.split())
_SIGNS = {ours: theirs for theirs, ours in COMPARISONS.items()}
_QUERY_NAMES = {kind: name for name, kind in QUERIES.items()}


def render(project: Project, path: Path) -> dict[Path, str]:
    writer = _ImitatorWriter(_without_reserved_nameless_states(project))
    files = {path.with_suffix(".imi"): writer.model()}
    stems: set[str] = set()
    for claim in writer.project.properties:
        suffix = "-" + re.sub(r"[^\w-]", "_", claim.id.lower())[:60] if len(project.properties) > 1 else ""
        stems.add(stem := fresh_name(path.stem + suffix, stems))
        files[path.with_name(stem + ".imiprop")] = writer.query(claim)
    writer.obstacles.raise_any()
    return files


def _without_reserved_nameless_states(project: Project) -> Project:
    """Renames the nameless states whose ids IMITATOR reserves.

    Mermaid's `[*]` becomes a state `end`. The user did not choose that name, and cannot change it there.
    """
    names = {
        Ref("state", state.id, machine.id): fresh_name(f"{state.id}_state", {each.id for each in machine.states})
        for machine in project.machines
        for state in machine.states
        if state.anonymous and state.id in _RESERVED
    }
    return renamed(project, names) if names else project


class _ImitatorWriter:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.obstacles = Obstacles("IMITATOR")
        self._declared = {variable.var: variable for variable in project.variables}
        self._discrete: list[str] = []
        self._continuous: list[str] = []

    def model(self) -> str:
        project = self.project
        self.obstacles.machines_only(project)
        declarations = [f"\t{self._declaration(variable)};" for variable in self.obstacles.closed_variables(project)]
        automata = [line for machine in project.machines for line in self._automaton(machine)]
        self.obstacles.subject = Ref("project")
        self._continuous += (self._convex(part) for part in conjuncts(project.initially))
        discrete = (f"\t\t{entry}," for entry in self._discrete)
        continuous = (f"\t\t& {entry}" for entry in self._continuous)
        init = ("init := {", "\tdiscrete =", *discrete, "\t;", "\tcontinuous =", *continuous, "\t;", "}")
        return "\n".join(("var", *declarations, "", *automata, *init, "", "end", ""))

    def query(self, claim: Property) -> str:
        self.obstacles.subject = Ref("property", claim.id)
        is_other = claim.kind == "eventually" and not (claim.is_query and is_imitator(self.project))
        if claim.kind not in _QUERY_NAMES or is_other or (claim.is_query and claim.kind == "possibly_always"):
            return self.obstacles.add(f"'{claim.kind.replace('_', ' ')}' properties")
        if self._is_continuous(claim.condition):
            self.obstacles.add("clocks or parameters in a property")
        if claim.kind == "no_deadlock" and any(
            s.kind == "final" for each in self.project.machines for s in each.states
        ):
            self.obstacles.add("final states, which it would take for deadlocks")
        condition = "" if claim.kind == "no_deadlock" else f"({self._text(claim.condition, locations=True)})"
        projection = f"projectresult({', '.join(map(self._name, claim.parameters))});\n" if claim.parameters else ""
        return f"property := #synth {_QUERY_NAMES[claim.kind]}{condition};\n{projection}"

    def _declaration(self, variable: Variable) -> str:
        name, start = self._text(variable.var), variable.initial
        bounds = [(sign, bound) for sign, bound in ((">=", variable.low), ("<=", variable.high)) if bound is not None]
        if variable.type == "parameter" and start is not None:
            return f"{name} = {self._text(start)} : constant"
        if variable.type == "parameter":
            self._continuous += (f"{name} {sign} {bound}" for sign, bound in bounds)
            return f"{name} : parameter"
        if variable.type == "clock":
            if not variable.free_start:
                self._continuous.append(f"{name} = {self._text(start) if start else 0}")
            return f"{name} : clock"
        if variable.type not in ("boolean", "integer", "number"):
            return self.obstacles.add(f"variables of type {variable.type}")
        self._discrete.append(f"{name} := {self._text(start) if start else 0}")
        # Its int wraps around at 32 bits and cannot be compared with a clock; its rational is exact, like our numbers.
        return f"{name} : {'bool' if variable.type == 'boolean' else 'rational'}"

    def _automaton(self, machine: Machine) -> list[str]:
        self.obstacles.subject = Ref("machine", machine.id)
        name, hierarchy = self._name(machine.id), Hierarchy(machine)
        if machine.run_to_completion:
            self.obstacles.add("run-to-completion semantics")
        first = [
            each
            for state in hierarchy.children(TOP)
            if state.kind == "initial"
            for each in hierarchy.outgoing(state.id)
        ]
        if (
            len(first) == 1
            and len(first[0].targets) == 1
            and first[0].guard == TRUE
            and not (first[0].steps or first[0].events)
        ):
            self._discrete.append(f"loc[{name}] := {first[0].targets[0]}")
        else:
            self.obstacles.add("a start other than one plain initial transition")
        actions = dict.fromkeys(event for transition in machine.transitions for event in transition.events)
        lines = [f"automaton {name}", f"actions: {', '.join(map(self._name, actions))};", ""]
        for state in machine.states:
            if state.kind != "initial":
                self.obstacles.subject = Ref("state", state.id, machine.id)
                lines.append(self._location(state))
                for transition in hierarchy.outgoing(state.id):
                    self.obstacles.subject = Ref("transition", transition.id, machine.id)
                    lines += self._edges(transition)
                lines.append("")
        return [*lines, "end", ""]

    def _location(self, state: State) -> str:
        if state.parent != TOP or state.kind not in ("normal", "final"):
            self.obstacles.add("nested states" if state.parent != TOP else f"{state.kind.replace('_', ' ')} states")
        if state.entry or state.exit:
            self.obstacles.add("entry and exit steps")
        flags = (
            f"{FINAL} " * (state.kind == "final")
            + "urgent " * state.urgent
            + "accepting " * (ACCEPTING_MARK in state.kept)
        )
        rates = ", ".join(f"{self._text(clock)}' = {rate}" for clock, rate in state.rates)
        flow = f" flow {{{rates}}}" if rates else ""
        return (
            f"{flags}loc {self._name(state.id)}: invariant {self._convex(state.invariant)}{flow}{_comment(state.label)}"
        )

    def _edges(self, transition: Transition) -> list[str]:
        if transition.after is not None:
            self.obstacles.add("'after' transitions; use a clock")
        if len(transition.targets) > 1:
            self.obstacles.add("transitions with several targets")
        updates = f" do {{{self._updates(transition.steps)}}}" if transition.steps else ""
        ending = f"{updates} goto {(*transition.targets, transition.source)[0]};{_comment(transition.label)}"
        guard = self._convex(transition.guard)
        return [f"\twhen {guard}{sync}{ending}" for sync in [f" sync {event}" for event in transition.events] or [""]]

    def _updates(self, steps: tuple[Step, ...]) -> str:
        return " ".join(map(self._update, steps)).removesuffix(",")

    def _update(self, step: Step) -> str:
        if isinstance(step, Write) and (self._is_continuous(step.target) or not self._is_continuous(step.value)):
            return f"{self._text(step.target)} := {self._text(step.value)},"
        if isinstance(step, Branch) and not self._is_continuous(step.condition):
            otherwise = f" else {self._updates(step.otherwise)}" if step.otherwise else ""
            return f"if {self._text(step.condition)} then {self._updates(step.then)}{otherwise} end"
        return self.obstacles.add(f"the step {show_step(step)}")

    def _convex(self, condition: Expr) -> str:
        for part in conjuncts(condition):
            if self._is_continuous(part) and not (isinstance(part, Compare) and part.operator != "!="):
                self.obstacles.add(f"'or', 'not' and '!=' on clocks and parameters, as in {show(part)}")
        return " & ".join(map(self._text, conjuncts(condition))) or "True"

    def _is_continuous(self, expression: Expr) -> bool:
        declared = (self._declared[var] for var in variables_in(expression) if var in self._declared)
        return any(each.type == "clock" or (each.type == "parameter" and each.initial is None) for each in declared)

    def _text(self, expression: Expr, *, locations: bool = False) -> str:
        match expression:
            case Value("boolean" | "integer" | "real", data):
                return str(data)
            case Var("shared", _, name) if expression in self._declared:
                return self._name(name)
            case Compare(sign, left, right):
                return f"{self._text(left)} {_SIGNS[sign]} {self._text(right)}"
            case Arithmetic("+" | "-" | "*" | "/" as sign, left, right):
                return f"{self._operand(left, sign in '*/')} {sign} {self._operand(right, True)}"
            case Not(operand):
                return f"not({self._text(operand, locations=locations)})"
            case And(operands) | Or(operands):
                joint = " & " if isinstance(expression, And) else " | "
                return f"({joint.join(self._text(operand, locations=locations) for operand in operands)})"
            case InState(machine, state) if locations:
                return f"loc[{machine}] = {state}"
        return self.obstacles.add(show(expression))

    def _operand(self, expression: Expr, tight: bool) -> str:
        text = self._text(expression)
        return f"({text})" if tight and not re.fullmatch(r"\w+", text) else text

    def _name(self, name: str) -> str:
        if name in _RESERVED or not NAME.fullmatch(name):
            self.obstacles.add(f"the name {name!r}; use ASCII letters, digits and _, and none of its keywords")
        return name


def _comment(prose: str) -> str:
    words = "".join(letter if letter.isprintable() else " " for letter in prose).replace("*", " * ").split()
    return f" (* {' '.join(words)} *)" if words else ""
