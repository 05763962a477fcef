"""Writes one machine as SCXML."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lxml import etree

from workbench.formats.export_obstacles import Obstacles, is_in_range
from workbench.formats.scxml import document
from workbench.formats.scxml.determinism import differences
from workbench.formats.scxml.document import INPUT_PREFIX
from workbench.formats.scxml.ecmascript import name_of, to_ecmascript
from workbench.language.ecmascript import IDENTIFIER, KEYWORDS, ForeignError
from workbench.language.printing import show, show_step, show_variable
from workbench.language.scxml import (
    INVOKED,
    KEPT_ATTRIBUTE,
    KEPT_CHILD,
    KEPT_DATA,
    KEPT_SEND,
    NAMESPACE,
    SYSTEM_NAMES,
    Element,
    blocks_of,
    children_named,
    from_text,
)
from workbench.model.expressions import TRUE, Arithmetic, Compare, Expr, InState, Value, Var, number, walk
from workbench.model.footprints import machine_steps
from workbench.model.machines import TOP, Hierarchy, Kept, Machine, State, Transition, event_matches
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Branch, Raise, Script, Step, Write, flatten

_UNDECLARED = "a variable without a first value"
_TAGS = {"normal": "state", "choice": "state", "parallel": "parallel", "final": "final"}
_HISTORIES = {"history": "shallow", "deep_history": "deep"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RESERVED = KEYWORDS | {"In", "NaN", "Infinity", "undefined", "null", "true", "false", *SYSTEM_NAMES}


def render(project: Project, path: Path) -> dict[Path, str]:
    obstacles = Obstacles("SCXML")
    obstacles.machines_only(project)
    own = [machine for machine in project.machines if not machine.invoked_as]
    for machine in own[1:]:
        obstacles.subject = Ref("machine", machine.id)
        obstacles.add("a second machine")
    roots = [_ScxmlWriter(project, machine, obstacles).root() for machine in own[:1]]
    if project.machines and not own:
        obstacles.add("an invoked machine without the one that invokes it")
    obstacles.raise_any()
    return {path: '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(roots[0], encoding="unicode") + "\n"}


class _ScxmlWriter:
    def __init__(self, project: Project, machine: Machine, obstacles: Obstacles) -> None:
        self._project, self._machine, self._obstacles = project, machine, obstacles
        self._hierarchy = Hierarchy(machine)
        self._kinds = {
            each.var: "real" if each.type == "number" else each.initial.kind if each.initial else ""
            for each in project.variables
        }
        self._writes = [step for step in flatten(machine_steps(machine)) if isinstance(step, Write)]
        written = {each.target for each in self._writes}
        settable = (each for each in project.variables if each.type not in ("clock", "parameter") and each.initial)
        self._inputs = [each for each in settable if each.input or each.var not in written]
        self._constants: dict[Expr, Value] = {
            each.var: each.initial for each in project.variables if each.type == "parameter" and each.initial
        }
        timed = (transition.id for transition in machine.transitions if transition.after is not None)
        self._timers = {name: f"{document.TIMER_PREFIX}{number}" for number, name in enumerate(timed, 1)}
        self._ours: list[Element] = []  # The elements that may be indented; kept ones stay as they were.

    def root(self) -> Element:
        machine, obstacles = self._machine, self._obstacles
        for transition, what in differences(machine, (INPUT_PREFIX + name_of(each.var) for each in self._inputs)):
            obstacles.subject = Ref("transition", transition.id, machine.id)
            obstacles.add(what)
        obstacles.subject = Ref("machine", machine.id)
        named = {} if machine.invoked_as else {"name": self._text(machine.id)}
        root = etree.Element(f"{{{NAMESPACE}}}scxml", {"version": "1.0"} | named, {None: NAMESPACE})
        self._ours.append(root)
        self._data(root)
        self._restore(root, machine.kept)
        if not machine.run_to_completion or self._project.variables:
            root.set("datamodel", root.get("datamodel", "ecmascript"))
        self._children(root, TOP)
        for element in self._ours:
            margin = "\n" + "  " * sum(1 for _ in element.iterancestors())
            if len(element):
                element.text = margin + "  "
                for child in element:
                    child.tail = margin + "  "
                element[-1].tail = margin
        return root

    def _add(self, parent: Element, tag: str, **attributes: str) -> Element:
        given = {name: self._text(value) for name, value in attributes.items() if value}
        self._ours.append(etree.SubElement(parent, f"{{{NAMESPACE}}}{tag}", given))
        return self._ours[-1]

    def _text(self, text: str) -> str:
        return self._obstacles.add(f"the control characters in {text!r}") if _NOT_XML.search(text) else text

    def _names(self, names: Iterable[str]) -> str:
        return " ".join(
            name if name.split() == [name] else self._obstacles.add(f"the spaces in the name {name!r}")
            for name in names
        )

    def _data(self, root: Element) -> None:
        names = Counter(name_of(each.var) for each in self._project.variables)
        for variable in self._project.variables:
            name, var = name_of(variable.var), variable.var
            self._obstacles.subject = Ref("variable", show_variable(var))
            computed = (each.value for each in self._writes if each.target == var)
            if variable.type == "clock":
                self._obstacles.add("clocks; use 'after'")
            elif variable.initial is None:
                self._obstacles.add("a parameter without a value" if variable.type == "parameter" else _UNDECLARED)
            elif not all(is_in_range(value, variable) for value in computed):
                self._obstacles.add("a range that a computed value may leave")
            elif not IDENTIFIER.fullmatch(name) or name in _RESERVED or names[name] > 1:
                self._obstacles.add(f"the name {name!r}, which ECMAScript does not allow or another variable has")
            else:
                self._add(self._datamodel(root), "data", id=name, expr=self._code(variable.initial))
        self._obstacles.subject = Ref("machine", self._machine.id)

    def _setters(self, state: Element) -> None:
        """Adds a transition for each input, which sets it on an event.

        A value that the declaration rules out is ignored.
        """
        for variable in self._inputs:
            kind = {"boolean": "boolean", "text": "string"}.get(self._kinds[variable.var], "number")
            tests = [
                "_event.data",
                f"typeof _event.data.value === '{kind}'",
                *(["_event.data.value % 1 === 0"] * (variable.type == "integer")),
            ]
            limits = ((">=", variable.low), ("<=", variable.high))
            tests += (f"_event.data.value {sign} {self._code(number(x))}" for sign, x in limits if x is not None)
            if variable.values:
                tests.append(
                    f"({' || '.join(f'_event.data.value === {self._code(each)}' for each in variable.listed)})"
                )
            name = name_of(variable.var)
            listened = (event for each in self._machine.transitions for event in each.events)
            if any(event_matches(self._machine, each, INPUT_PREFIX + name) for each in listened):
                self._obstacles.add(f"the input {name}, since a transition would take the event that sets it")
            setter = self._add(state, "transition", event=INPUT_PREFIX + name, cond=" && ".join(tests))
            self._add(setter, "assign", location=name, expr="_event.data.value")

    def _datamodel(self, element: Element) -> Element:
        found = element.find(f"{{{NAMESPACE}}}datamodel")
        return self._add(element, "datamodel") if found is None else found

    def _restore(self, element: Element, kept: Kept) -> None:
        for key, text in kept:
            if key.startswith(KEPT_ATTRIBUTE):
                try:
                    element.set(key.removeprefix(KEPT_ATTRIBUTE), text)
                except ValueError:
                    self._obstacles.add(f"the attribute {key!r}")
            elif key in (KEPT_CHILD, KEPT_DATA):
                if (child := from_text(text)) is None:
                    self._obstacles.add(f"{text[:40]!r}, which is not XML")
                else:
                    (self._datamodel(element) if key == KEPT_DATA else element).append(child)
                    self._put_invoked(child)

    def _put_invoked(self, invoke: Element) -> None:
        for content in (each for each in children_named(invoke, "content") if each.get(INVOKED)):
            name = content.attrib.pop(INVOKED)
            others = tuple(each for each in self._project.machines if each is not self._machine)
            if child := next((each for each in others if each.invoked_as == name), None):
                content.append(_ScxmlWriter(Project(machines=others), child, self._obstacles).root())
            else:
                self._obstacles.add(f"an <invoke> of the machine {name!r}, which is not in the export")

    def _children(self, element: Element, parent: str) -> None:
        for state in self._hierarchy.children(parent):
            self._obstacles.subject = Ref("state", state.id, self._machine.id)
            if state.kind == "initial":
                self._initial(element, state)
            else:
                self._state(element, state)
        kinds = {state.kind for state in self._hierarchy.children(parent)}
        if (
            "initial" not in kinds
            and not self._hierarchy.is_parallel(parent)
            and (parent == TOP or self._is_entered(parent))
            and kinds
        ):
            self._obstacles.subject = (
                Ref("state", parent, self._machine.id) if parent else Ref("machine", self._machine.id)
            )
            self._obstacles.add("states without an initial one, since it would start in the first")

    def _is_entered(self, state: str) -> bool:
        return bool(self._hierarchy.incoming(state)) or self._hierarchy.is_parallel(
            self._hierarchy.states[state].parent
        )

    def _initial(self, parent: Element, state: State) -> None:
        arrows = self._hierarchy.outgoing(state.id)
        if len(arrows) != 1 or arrows[0].guard != TRUE or (arrows[0].steps and state.parent == TOP):
            self._obstacles.add("a start other than one plain initial transition")
        elif arrows[0].steps:
            self._transition(self._add(parent, "initial"), arrows[0])
        else:
            parent.set("initial", self._text(self._names(arrows[0].targets)))

    def _state(self, parent: Element, state: State) -> None:
        if state.kind in ("fork", "join"):
            self._obstacles.add(f"{state.kind} states; use several targets, or a guard that tests the other regions")
        if state.invariant != TRUE or state.urgent or state.rates:
            self._obstacles.add("invariants, urgent states or clock rates")
        tag = _TAGS.get(state.kind, "history")
        element = self._add(parent, tag, id=self._names([state.id]), type=_HISTORIES.get(state.kind, ""))
        self._restore(element, state.kept)
        outgoing = self._hierarchy.outgoing(state.id)
        if state.parent == TOP and state.kind in ("normal", "parallel"):
            self._setters(element)
        for handler in ("onentry", "onexit"):
            for block in blocks_of(state, handler):
                self._steps(self._add(element, handler), block)
        for transition in outgoing:
            self._obstacles.subject = Ref("transition", transition.id, self._machine.id)
            if transition.after is not None:
                self._timer(
                    element, self._constants.get(transition.after, transition.after), self._timers[transition.id]
                )
            self._transition(element, transition)
        if state.kind in _HISTORIES and not outgoing:  # SCXML demands the default that is otherwise understood.
            siblings = self._hierarchy.children(state.parent)
            starts = [t for each in siblings if each.kind == "initial" for t in self._hierarchy.outgoing(each.id)]
            regions = tuple(each.id for each in siblings if each.kind not in _HISTORIES)
            self._transition(element, starts[0] if starts else Transition("", state.id, regions))
        self._children(element, state.id)

    def _timer(self, state: Element, seconds: Expr, event: str) -> None:
        if not (isinstance(seconds, Value) and seconds.is_number and (seconds.data * 1000).denominator == 1):
            self._obstacles.add("a delay that is not a whole number of milliseconds")
            return
        self._add(self._add(state, "onentry"), "send", event=event, id=event, delay=f"{seconds.data * 1000}ms")
        self._add(self._add(state, "onexit"), "cancel", sendid=event)

    def _transition(self, parent: Element, transition: Transition) -> None:
        if transition.label and self._hierarchy.states[transition.source].kind != "initial":
            self._obstacles.add(f"the prose label {transition.label!r}; make it an event")
        element = self._add(
            parent,
            "transition",
            event=self._timers.get(transition.id) or self._names(transition.events),
            cond=self._code(transition.guard) if transition.guard != TRUE else "",
            target=self._names(transition.targets),
            type="internal" if transition.internal else "",
        )
        self._restore(element, transition.kept)
        self._steps(element, transition.steps)

    def _steps(self, parent: Element, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Write(target, value):
                    is_narrowed = self._kinds.get(target) == "integer" and "real" in self._kinds_in(value)
                    if is_narrowed or not self._means_the_same(Compare("==", target, value)):
                        self._obstacles.add(f"the step {show_step(step)}, which changes the type of its variable")
                    self._add(parent, "assign", location=self._code(target), expr=self._code(value))
                case Raise(event, ()):
                    self._add(parent, "raise", event=self._names([event]))
                case Raise(event, [(key, Value("text", text))]) if (
                    key == KEPT_SEND and (element := from_text(text)) is not None
                ):
                    element.set("event", self._text(self._names([event])))
                    parent.append(element)
                case Branch(condition, then, otherwise):
                    if not self._machine.run_to_completion and any(isinstance(n, InState) for n in walk(condition)):
                        self._obstacles.add(f"{show(condition)} among steps, where In() sees states already changed")
                    branch = self._add(parent, "if", cond=self._code(condition))
                    self._steps(branch, then)
                    if otherwise:
                        self._add(branch, "else")
                        self._steps(branch, otherwise)
                case Script(text) if (element := from_text(text)) is not None:
                    parent.append(element)
                case Script(text):
                    self._add(parent, "script").text = self._text(text)
                case _:
                    self._obstacles.add(f"the step {show_step(step)}")

    def _code(self, expression: Expr) -> str:
        try:
            for node in walk(expression):
                if isinstance(node, Var) and node not in self._kinds:
                    return self._obstacles.add(f"{show(node)}, {_UNDECLARED}")
                if isinstance(node, Compare | Arithmetic) and not self._means_the_same(node):
                    raise ForeignError
            return to_ecmascript(expression, self._machine.id)
        except ForeignError:
            return self._obstacles.add(show(expression))

    def _kinds_in(self, value: Expr) -> set[str]:
        return {
            node.kind if isinstance(node, Value) else self._kinds.get(node, "")
            for node in walk(value)
            if isinstance(node, Value | Var)
        }

    def _means_the_same(self, operation: Compare | Arithmetic) -> bool:
        """Whether the operation has our meaning in ECMAScript.

        ECMAScript converts between types, joins texts with + and puts them in order.
        """

        def kind(operand: Expr) -> str:
            if isinstance(operand, Var):
                return self._kinds.get(operand, "")
            return operand.kind if isinstance(operand, Value) else "integer" if isinstance(operand, Arithmetic) else ""

        kinds = {kind(operation.left), kind(operation.right)} - {""}
        if "real" in kinds:  # Floating point keeps the order of decimals, but does not calculate exactly.
            return kinds <= {"integer", "real"} and isinstance(operation, Compare)
        return kinds <= {"integer"} or (len(kinds) == 1 and operation.operator in ("==", "!="))
