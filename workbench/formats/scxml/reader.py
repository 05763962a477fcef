"""Turns an SCXML document into a machine that runs to completion."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from workbench.formats.files import read_bytes
from workbench.formats.imported import FileLine, Imported
from workbench.formats.scxml import document
from workbench.formats.scxml.content import Content
from workbench.language.scxml import (
    INVOKED,
    KEPT_ATTRIBUTE,
    KEPT_BLOCKS,
    KEPT_CHILD,
    KEPT_DATA,
    Element,
    as_text,
    children_named,
    tag_of,
)
from workbench.model.edits.lookup import fresh_name
from workbench.model.expressions import MAX_NESTING, number
from workbench.model.machines import TOP, Kept, Machine, State, StateKind, Transition
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Step

_KINDS: dict[str, StateKind] = {"state": "normal", "parallel": "parallel", "final": "final", "history": "history"}
_READ_ELSEWHERE = (*_KINDS, "initial", "transition", "onentry", "onexit")
_NOT_INSIDE = {"scxml": ("transition", "onentry", "onexit"), "parallel": ("initial",)}
_ATTRIBUTES = {"parallel": ("id",), "history": ("id", "type")}
_KEPT_WHOLE = ("invoke", "donedata", "script")
_DELAY = re.compile(r"([0-9]{1,20})ms")


def read(paths: Sequence[Path]) -> Imported:
    data = read_bytes(paths[0])
    root = document.parse(paths[0], data)
    return _ScxmlReader(paths[0], root, root.get("name", "").strip() or paths[0].stem).imported(data)


class _ScxmlReader:
    def __init__(self, path: Path, root: Element, name: str, *, is_invoked: bool = False) -> None:
        self._path, self._root, self._name, self._is_invoked = path, root, name, is_invoked
        self._invoked: list[Machine] = []
        self._problems: list[Problem] = []
        self._notes: list[Problem] = []
        self._places = {Ref("machine", self._name): FileLine(path, root.sourceline)}
        self._ids = self._identify()
        self._taken = set(self._ids.values())
        self._content = Content(root, self._name, frozenset(self._taken), is_invoked=is_invoked)
        self._states: list[State] = []
        self._transitions: list[Transition] = []

    def machines(self) -> list[Machine]:
        """The document's own machine, and then those that it invokes."""
        kept = self._kept(self._root, ("initial", "version", *(() if self._is_invoked else ("name",))))
        self._children(self._root, TOP)
        if self._problems:
            raise ProblemsError(self._problems)
        invoked_as = self._name if self._is_invoked else ""
        parts = tuple(self._states), tuple(self._transitions)
        return [Machine(self._name, *parts, True, kept, imported_from="scxml", invoked_as=invoked_as), *self._invoked]

    def imported(self, data: bytes) -> Imported:
        project = Project(self._name, variables=(*self._content.variables.values(),), machines=(*self.machines(),))
        texts = {self._path: data.decode("utf-8", "backslashreplace")}
        return Imported(project, "scxml", tuple(self._notes), texts=texts, places=self._places)

    def _problem(self, element: Element, message: str) -> Problem:
        return Problem(f"{self._path}, line {element.sourceline}", message)

    def _identify(self) -> dict[Element, str]:
        def states_in(parent: Element, depth: int) -> Iterator[Element]:
            for child in parent:
                if tag_of(child) in _KINDS:
                    if depth >= MAX_NESTING:
                        raise ProblemsError([self._problem(child, f"states are nested more than {MAX_NESTING} deep")])
                    yield child
                    yield from states_in(child, depth + 1)

        ids = {element: element.get("id", "").strip() for element in states_in(self._root, 1)}
        taken, seen = set(ids.values()), set()
        for position, (element, name) in enumerate(ids.items(), 1):
            if not name:
                ids[element] = fresh_name(f"{tag_of(element)}_{position}", taken)
                taken.add(ids[element])
            elif name in seen:
                self._problems.append(self._problem(element, f'there is already a state "{name}"'))
            seen.add(name)
        return ids

    def _children(self, element: Element, name: str) -> None:
        children = [child for child in element if tag_of(child) in _KINDS]
        inside = [each for child in element if tag_of(child) == "initial" for each in child]
        explicit = [each for each in inside if tag_of(each) == "transition"]
        for each in inside:
            if tag_of(each) != "transition" and not tag_of(each).startswith("{"):
                self._misplaced(each, each.getparent())
        first = [self._ids[child] for child in children if tag_of(child) != "history"][:1]
        named = element.get("initial", "").strip()
        if len(explicit) + bool(named) > 1:
            self._problems.append(self._problem(element, "the initial state is given twice"))
        elif (explicit or named or first) and tag_of(element) != "parallel":
            start = fresh_name(f"{name}_start" if name else "start", self._taken)
            self._taken.add(start)
            self._states.append(State(start, "initial", name, anonymous=True))
            if explicit:
                self._transition(explicit[0], start, {})
            else:
                self._add(element, Transition(self._next_id(), start, tuple(named.split() or first)))
        for child in children:
            self._state(child, name)

    def _state(self, element: Element, parent: str) -> None:
        name, tag = self._ids[element], tag_of(element)
        self._places[Ref("state", name, self._name)] = FileLine(self._path, element.sourceline)
        if element.get("src"):
            self._problems.append(
                self._problem(element, "a state that is read from another file (src) is not supported")
            )
        timers = _take_timers(element)
        kept = self._kept(element, _ATTRIBUTES.get(tag, ("id", "initial")))
        handlers = {}
        for handler in ("onentry", "onexit"):
            blocks = [self._steps(block) for block in element if tag_of(block) == handler and len(block)]
            handlers[handler] = tuple(step for block in blocks for step in block)
            if len(blocks) > 1:
                kept += ((KEPT_BLOCKS + handler, " ".join(str(len(block)) for block in blocks)),)
        kind = "deep_history" if tag == "history" and self._has_type(element, "deep", "shallow") else _KINDS[tag]
        self._states.append(State(name, kind, parent, entry=handlers["onentry"], exit=handlers["onexit"], kept=kept))
        for child in element:
            if tag_of(child) == "transition":
                self._transition(child, name, timers)
        self._children(element, name)

    def _transition(self, element: Element, source: str, timers: dict[str, Fraction]) -> None:
        events = tuple(element.get("event", "").split())
        after = number(timers[events[0]]) if len(events) == 1 and events[0] in timers else None
        guard = self._content.condition(element.get("cond", ""))
        transition = Transition(
            self._next_id(),
            source,
            tuple(element.get("target", "").split()),
            events if after is None else (),
            guard,
            self._steps(element),
            after,
            internal=self._has_type(element, "internal", "external"),
            kept=self._attributes(element, ("event", "cond", "target", "type")),
        )
        self._add(element, transition)

    def _has_type(self, element: Element, wanted: str, default: str) -> bool:
        given = element.get("type", "").strip().lower() or default
        if given not in (wanted, default):
            self._problems.append(self._problem(element, f'the type is {default} or {wanted}, not "{given}"'))
        return given == wanted

    def _next_id(self) -> str:
        return f"t{len(self._transitions) + 1}"

    def _add(self, element: Element, transition: Transition) -> None:
        self._transitions.append(transition)
        self._places[Ref("transition", transition.id, self._name)] = FileLine(self._path, element.sourceline)

    def _steps(self, element: Element) -> tuple[Step, ...]:
        for child in element:
            if tag_of(child) in (*_READ_ELSEWHERE, "target"):
                self._misplaced(child, element)
        return self._content.steps(element)

    def _attributes(self, element: Element, read_attributes: tuple[str, ...]) -> Kept:
        others = {key: text for key, text in element.attrib.items() if key not in read_attributes}
        for key in others:
            if not key.startswith("{") and key not in ("datamodel", "binding", "name"):
                message = f"<{tag_of(element)}> has no attribute {key} in SCXML; it is kept, and means nothing here"
                self._notes.append(self._problem(element, message))
        return tuple((KEPT_ATTRIBUTE + key, text) for key, text in others.items())

    def _kept(self, element: Element, read_attributes: tuple[str, ...]) -> Kept:
        kept = list(self._attributes(element, read_attributes))
        for child in element:
            tag = tag_of(child)
            if tag == "datamodel":
                kept += ((KEPT_DATA, as_text(data)) for data in child if data.get("id") not in self._content.variables)
            elif tag.endswith("XInclude}include"):
                self._problems.append(self._problem(child, "XInclude is not supported; put the included text here"))
            elif tag in _KEPT_WHOLE or tag.startswith("{"):
                if tag == "invoke":
                    self._take_invoked(child)
                kept.append((KEPT_CHILD, as_text(child)))
            elif tag not in _READ_ELSEWHERE or tag in _NOT_INSIDE.get(tag_of(element), ()):
                self._misplaced(child, element)
        return tuple(kept)

    def _take_invoked(self, invoke: Element) -> None:
        """Makes a document inside an <invoke> a machine of its own, and leaves a reference in its place."""
        contents = children_named(invoke, "content")
        roots = children_named(contents[0], "scxml") if len(contents) == 1 else []
        if len(roots) != 1 or sum(1 for _ in invoke.iterancestors()) > MAX_NESTING:
            self._notes.append(self._problem(invoke, "<invoke> is kept as written; its events may come at any time"))
            return
        own = invoke.get("id", "").strip() or self._ids.get(invoke.getparent(), "child")
        name = fresh_name(f"{self._name}_{own}", {each.id for each in self._invoked})
        reader = _ScxmlReader(self._path, roots[0], name, is_invoked=True)
        self._invoked += reader.machines()
        self._places |= reader._places
        contents[0].clear(keep_tail=True)
        contents[0].set(INVOKED, name)

    def _misplaced(self, child: Element, parent: Element) -> None:
        self._problems.append(self._problem(child, f"<{tag_of(child)}> cannot be inside <{tag_of(parent)}>"))


def _take_timers(state: Element) -> dict[str, Fraction]:
    """Removes the <send> and <cancel> pairs that an export wrote for `after`, and gives the seconds of each event."""
    steps = [
        (tag_of(block), tag_of(step), step)
        for block in state
        for step in block
        if tag_of(block) in ("onentry", "onexit")
    ]
    cancels = {step.get("sendid"): step for block, tag, step in steps if (block, tag) == ("onexit", "cancel")}
    timers = {}
    for block, tag, step in steps:
        event, delay = step.get("event", ""), _DELAY.fullmatch(step.get("delay", ""))
        ours = event.startswith(document.TIMER_PREFIX) and step.get("id") == event and event in cancels
        if (block, tag) == ("onentry", "send") and ours and delay:
            timers[event] = Fraction(int(delay[1]), 1000)
            for each in (step, cancels.pop(event)):
                each.getparent().remove(each)
    return timers
