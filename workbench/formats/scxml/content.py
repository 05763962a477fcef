"""An SCXML document's data and executable content. A variable is modelled only if every write to it is understood."""

import re
from collections.abc import Container, Iterable, Iterator

from workbench.formats.scxml.ecmascript import Translator, is_value
from workbench.language.ecmascript import IDENTIFIER, REACHES_ANY_NAME, ForeignError
from workbench.language.scxml import (
    KEPT_SEND,
    Element,
    arms_of,
    as_text,
    tag_of,
)
from workbench.model.expressions import FALSE, MAX_NESTING, TRUE, Expr, Value, constant, shared
from workbench.model.rules import Variable, VariableType
from workbench.model.steps import Branch, Raise, Script, Step, Write

_TYPES: dict[str, VariableType] = {"boolean": "boolean", "integer": "integer", "text": "text"}
_MAY_WRITE = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--|\bdelete\b")
_ONLY_READ = ("log", "send", "cancel", "param", "content", "donedata", "raise", "if", "elseif", "else")
_DIVERTING = ("delay", "delayexpr", "type", "typeexpr")
_STRUCTURE = (
    "scxml",
    "state",
    "parallel",
    "final",
    "initial",
    "history",
    "transition",
    "onentry",
    "onexit",
    "datamodel",
)
_MAX_BRANCH_DEPTH = MAX_NESTING // 2


class Content:
    def __init__(self, root: Element, machine: str, states: Container[str], *, is_invoked: bool = False) -> None:
        """Scans a document for its variables.

        The data of an invoked document starts anew with each invocation, so none of it becomes a variable.
        """
        self._machine, self._states = machine, states
        self._assignments: list[Element] = []
        self._data: list[Element] = []
        self._spoiled: set[str] = set()
        self._scan(root, 0)
        scripted = root.get("datamodel", "ecmascript").lower() in ("ecmascript", "jexl", "javascript")
        understood = scripted and root.get("binding") != "late" and self._spoiled.isdisjoint(REACHES_ANY_NAME)
        self._starts = dict(self._literal_starts()) if understood and not is_invoked else {}
        self._drop_what_is_not_understood()
        written = {assignment.get("location", "").strip() for assignment in self._assignments}
        # Here a variable that nothing writes would be an input, so its value stands in its place.
        self.variables = {
            name: Variable(shared(name), _TYPES[start.kind], initial=start)
            for name, start in self._starts.items()
            if name in written
        }
        meanings = {
            name: (shared(name) if name in written else start, start.kind) for name, start in self._starts.items()
        }
        self._translator = Translator(machine, states, meanings)

    def condition(self, text: str) -> Expr:
        return self._translator.condition(text) if text.strip() else TRUE

    def steps(self, elements: Iterable[Element], depth: int = 0) -> tuple[Step, ...]:
        return tuple(self._step(element, depth) for element in elements)

    def _step(self, element: Element, depth: int) -> Step:
        tag, attributes = tag_of(element), set(element.attrib)
        internal = tag == "send" and element.get("target") == "#_internal" and attributes.isdisjoint(_DIVERTING)
        if (internal or tag == "raise") and (event := element.get("event", "").strip()):
            is_bare = attributes <= {"event", "target"} and not len(element)
            return Raise(event, () if is_bare else ((KEPT_SEND, constant(as_text(element))),))
        if tag == "assign" and (name := element.get("location", "").strip()) in self.variables:
            value, target = self._translator.translate(element.get("expr"))[0], shared(name)
            return (
                Write(target, value)
                if is_value(value)
                else Branch(value, (Write(target, TRUE),), (Write(target, FALSE),))
            )
        if tag == "if" and depth + _arms(element) <= _MAX_BRANCH_DEPTH:
            return self._branch(element, depth + _arms(element))
        code = element.text or ""
        is_code = tag == "script" and not attributes and not len(element) and not code.lstrip().startswith("<")
        return Script(code if is_code else as_text(element))

    def _branch(self, element: Element, depth: int) -> Step:
        otherwise: tuple[Step, ...] = ()
        for head, body in reversed(arms_of(element)):
            steps = self.steps(body, depth)
            otherwise = (
                steps if tag_of(head) == "else" else (Branch(self.condition(head.get("cond", "")), steps, otherwise),)
            )
        return otherwise[0]

    def _scan(self, element: Element, depth: int) -> None:
        """Finds the data, the assignments, and every name that foreign code may write."""
        tag = tag_of(element)
        for name, value in element.attrib.items():
            if name == "idlocation":
                self._spoiled.update(IDENTIFIER.findall(value))
            elif name == "cond" or name.endswith("expr"):
                self._scan_expression(value)
        depth += _arms(element) if tag == "if" else 0
        if tag == "data":
            self._data.append(element)
            self._scan_expression(element.text or "")
        elif tag == "assign":
            self._assignments.append(element)
        elif tag == "script" and element.get("src"):
            self._spoiled.add("eval")
        elif tag in (*_STRUCTURE, *_ONLY_READ) and depth <= _MAX_BRANCH_DEPTH:
            for child in element:
                self._scan(child, depth)
        else:
            self._spoiled.update(IDENTIFIER.findall(as_text(element)))

    def _scan_expression(self, text: str) -> None:
        names = IDENTIFIER.findall(text)
        self._spoiled.update(names if _MAY_WRITE.search(text) else {"eval", "Function"}.intersection(names))

    def _literal_starts(self) -> Iterator[tuple[str, Value]]:
        seen: set[str] = set()
        for data in self._data:
            name = data.get("id", "")
            if name in seen:
                self._spoiled.add(name)
            seen.add(name)
            try:
                start = Translator(self._machine, (), {}).translate(data.get("expr", ""))[0]
            except ForeignError:
                continue
            if isinstance(start, Value) and IDENTIFIER.fullmatch(name) and set(data.attrib) == {"id", "expr"}:
                yield name, start

    def _drop_what_is_not_understood(self) -> None:
        meanings = {name: (shared(name), start.kind) for name, start in self._starts.items()}
        translator = Translator(self._machine, self._states, meanings)
        dependants: dict[str, list[str]] = {}
        for assignment in self._assignments:
            location, text = assignment.get("location", "").strip(), assignment.get("expr", "")
            for name in IDENTIFIER.findall(text):
                dependants.setdefault(name, []).append(location)
            try:
                if location not in meanings or len(assignment.attrib) > 2:
                    raise ForeignError
                translator.translate(text, meanings[location][1])
            except ForeignError:
                self._spoiled.update(IDENTIFIER.findall(location)[:1])
        pending = list(self._spoiled)
        while pending:
            if self._starts.pop(name := pending.pop(), None) is not None:
                pending += dependants.get(name, ())


def _arms(branch: Element) -> int:
    return 1 + sum(tag_of(child) == "elseif" for child in branch)
