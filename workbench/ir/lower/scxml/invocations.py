"""<invoke>: starting, finalizing and cancelling a child. One that is not SCXML in the document may send anything."""

from msgspec.structs import replace

from workbench.ir.lower.scxml.blocks import ExecutableItem, Statement, branching
from workbench.ir.lower.scxml.content import ContentLowering
from workbench.ir.lower.scxml.data_model import combined
from workbench.ir.lower.scxml.queues import Occurrence, is_set, unknown_occurrence
from workbench.ir.lower.scxml.session import ScxmlSession
from workbench.ir.lower.scxml.values import ERROR, UNDEFINED, Datum, datum, member
from workbench.language.printing import quote
from workbench.language.scxml import Element, as_text, children_named
from workbench.model.event_sources import EventSources
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, InState, Var, all_of, constant, negation
from workbench.model.machines import DONE, Duty
from workbench.model.steps import Step, Write

STOPPED = "(not running)"  # The state of a child before it is started, and after it has ended.

_SCXML_TYPES = ("scxml", "http://www.w3.org/TR/scxml/", "http://www.w3.org/TR/scxml")


class ChildInvocation:
    def __init__(
        self, element: Element, host: str, serial: int, parent: ScxmlSession, child: ScxmlSession | None
    ) -> None:
        self.host, self.child = host, child
        self.given: set[str] = set()  # The child's variables that take their first value from the parent.
        self._element, self._parent = element, parent
        self.id = datum(element.get("id", "").strip() or f"{host}.invoked{serial}")
        self._name = f"{self.id.content} in {parent.name}"
        self._wanted = Var("state", parent.name, f"invoke {serial} is due")
        self._running = child.running if child else Var("state", parent.name, f"invoke {serial} is running")
        self._forwards = element.get("autoforward", "").strip().lower() == "true"
        self.finalizes = bool(children_named(element, "finalize"))
        if child:
            child.parent, child.invokeid = parent, self.id
            parent.children.append(child)
        else:
            parent.invokes_unknown = True

    @property
    def on_entry(self) -> tuple[Step, ...]:
        return (Write(self._wanted, TRUE),)

    @property
    def on_exit(self) -> tuple[Step, ...]:
        return Write(self._wanted, FALSE), Write(self._running, FALSE)

    @property
    def is_due(self) -> Expr:
        return is_set(self._wanted)

    def duties(self, content: ContentLowering, sources: EventSources) -> list[Duty]:
        stopped = InState(self.child.name, STOPPED) if self.child else TRUE
        start = (Write(self._wanted, FALSE), *content.finished(self._start(content)))
        duties = [Duty(f"the invocation {self._name} starts", all_of([self.is_due, stopped]), start)]
        receiver = self.child or self._parent
        if self.child and (not self._forwards or self._parent.data.is_closed):
            return duties
        if not self.child:
            for handler in children_named(self._element, "finalize"):
                self._parent.data.spoil(f"{as_text(handler)} {self._element.get('namelist', '')}")
        # A child that is not known sends what it likes. One that is forwarded to gets whatever comes from outside.
        chosen = self._parent.data.unknown(f"what {quote(self.host)} invokes {'is sent' if self.child else 'sends'}")
        for event in receiver.awaited:
            if self.child or not (sources.comes_from_outside(event) or event.startswith(DONE)):
                guess = Compare("==", chosen, constant(event))
                steps = receiver.signal(unknown_occurrence(event))
                duties.append(
                    Duty(
                        f"{event} passes through the invocation {self._name}",
                        all_of([is_set(self._running), guess]),
                        steps,
                        None,
                        True,
                    )
                )
        return duties

    def on_external(self, occurrence: Occurrence, content: ContentLowering) -> tuple[Step, ...]:
        """What it does with an event that the parent takes from its external queue."""
        steps: tuple[Step, ...] = ()
        if occurrence.invokeid == self.id:
            for handler in children_named(self._element, "finalize"):
                self._parent.data.system["_event"] = {occurrence.value: TRUE}
                statements = content.of_elements(handler) if len(handler) else self._updates(occurrence.data, content)
                steps += branching(InState(self._parent.name, self.host), content.finished(statements))
        if self.child and self._forwards:
            steps += branching(is_set(self._running), self.child.post(replace(occurrence, type="external")))
        return steps

    def _updates(self, data: Datum, content: ContentLowering) -> list[Statement]:
        """The assignments of an empty <finalize>, which copies back what was passed by its location."""
        passed = [(name, name) for name in self._element.get("namelist", "").split()]
        passed += [(p.get("name", ""), p.get("location")) for p in children_named(self._element, "param")]
        returned = [(location, member(data, datum(name))) for name, location in passed if location]
        present = [(location, value) for location, value in returned if value not in (ERROR, UNDEFINED)]
        return [each for location, value in present for each in content.store(location, {value: TRUE})]

    def _start(self, content: ContentLowering) -> list[Statement]:
        element, parent, child = self._element, self._parent, self.child
        parent.focus(None)
        statements = content.store(element.get("idlocation"), {self.id: TRUE}) if element.get("idlocation") else []
        parameters, kinds = content.parameters(element), content.attribute(element, "type")
        checked = [*parameters.values(), content.attribute(element, "src"), kinds]
        if child:
            checked.append(combined([kinds], lambda kind: ERROR if _is_other_type(kind) else UNDEFINED))
        for cases in checked:
            statements.append(ExecutableItem((), cases.get(ERROR, FALSE), parent.error() if ERROR in cases else ()))
        if not child or not all(kind.known for kind in kinds):
            fails = negation(parent.data.unknown(f"what {quote(self.host)} invokes starts"))
            statements.append(ExecutableItem((), fails, parent.error()))
        if child:
            self.given = parameters.keys() & child.data.declared
            statements += (ExecutableItem(child.data.assignment(name, parameters[name])) for name in sorted(self.given))
            child.data.settled.clear()
        return [*statements, ExecutableItem([Write(self._running, TRUE)])]


def _is_other_type(kind: Datum) -> bool:
    return kind.known and kind != UNDEFINED and kind.content not in _SCXML_TYPES
