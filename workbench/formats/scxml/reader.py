"""Turns an SCXML document into a machine that runs to completion."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from workbench.formats.files import read_bytes
from workbench.formats.imported import Imported, Place
from workbench.formats.scxml import document
from workbench.formats.scxml.content import Content
from workbench.formats.scxml.document import Element, as_text, tag_of
from workbench.model.edits.lookup import fresh_name
from workbench.model.expressions import MAX_NESTING, Unknown, number
from workbench.model.machines import TOP, Kept, Machine, State, StateKind, Transition
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Script, Step, expressions_in, flatten

_KINDS: dict[str, StateKind] = {"state": "normal", "parallel": "parallel", "final": "final", "history": "history"}
_READ_ELSEWHERE = (*_KINDS, "initial", "transition", "onentry", "onexit")
_NOT_INSIDE = {"scxml": ("transition", "onentry", "onexit"), "parallel": ("initial",)}
_ATTRIBUTES = {"parallel": ("id",), "history": ("id", "type")}
_KEPT_WHOLE = ("invoke", "donedata", "script")
_DELAY = re.compile(r"([0-9]{1,20})ms")


def read(paths: Sequence[Path]) -> Imported:
    data = read_bytes(paths[0])
    return _Reader(paths[0], document.parse(paths[0], data)).imported(data)


class _Reader:
    def __init__(self, path: Path, root: Element) -> None:
        self._path, self._root = path, root
        self._name = root.get("name", "").strip() or path.stem
        self._problems: list[Problem] = []
        self._notes: list[Problem] = []
        self._places = {Ref("machine", self._name): Place(path, root.sourceline)}
        self._ids = self._identify()
        self._taken = set(self._ids.values())
        self._content = Content(root, self._name, frozenset(self._taken))
        self._states: list[State] = []
        self._transitions: list[Transition] = []

    def imported(self, data: bytes) -> Imported:
        kept = self._kept(self._root, ("name", "initial", "version"))
        self._children(self._root, TOP)
        if self._problems:
            raise ProblemsError(self._problems)
        machine = Machine(self._name, tuple(self._states), tuple(self._transitions), True, kept, imported_from="scxml")
        project = Project(self._name, variables=tuple(self._content.variables.values()), machines=(machine,))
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
        self._places[Ref("state", name, self._name)] = Place(self._path, element.sourceline)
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
                kept += ((document.KEPT_BLOCKS + handler, " ".join(str(len(block)) for block in blocks)),)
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
        if isinstance(guard, Unknown):
            self._notes.append(self._problem(element, "the condition is kept as written; both outcomes are explored"))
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
        self._places[Ref("transition", transition.id, self._name)] = Place(self._path, element.sourceline)

    def _steps(self, element: Element) -> tuple[Step, ...]:
        for child in element:
            if tag_of(child) in (*_READ_ELSEWHERE, "target"):
                self._misplaced(child, element)
        steps = self._content.steps(element)
        unknown = any(isinstance(expression, Unknown) for expression in expressions_in(steps))
        if unknown or any(isinstance(step, Script) for step in flatten(steps)):
            message = "code is kept as written; whatever it writes is unknown, and any event may come at any time"
            self._notes.append(self._problem(element, message))
        return steps

    def _attributes(self, element: Element, read_attributes: tuple[str, ...]) -> Kept:
        others = {key: text for key, text in element.attrib.items() if key not in read_attributes}
        for key in others:
            if not key.startswith("{") and key not in ("datamodel", "binding"):
                message = f"<{tag_of(element)}> has no attribute {key} in SCXML; it is kept, and means nothing here"
                self._notes.append(self._problem(element, message))
        return tuple((document.KEPT_ATTRIBUTE + key, text) for key, text in others.items())

    def _kept(self, element: Element, read_attributes: tuple[str, ...]) -> Kept:
        kept = list(self._attributes(element, read_attributes))
        for child in element:
            tag = tag_of(child)
            if tag == "datamodel":
                kept += (
                    (document.KEPT_DATA, as_text(data))
                    for data in child
                    if data.get("id") not in self._content.variables
                )
            elif tag.endswith("XInclude}include"):
                self._problems.append(self._problem(child, "XInclude is not supported; put the included text here"))
            elif tag in _KEPT_WHOLE or tag.startswith("{"):
                kept.append((document.KEPT_CHILD, as_text(child)))
                if tag == "invoke":
                    self._notes.append(
                        self._problem(child, "<invoke> is kept as written; its events may come at any time")
                    )
            elif tag not in _READ_ELSEWHERE or tag in _NOT_INSIDE.get(tag_of(element), ()):
                self._misplaced(child, element)
        return tuple(kept)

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
