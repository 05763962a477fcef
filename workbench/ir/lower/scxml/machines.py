"""Rewrites one SCXML machine so that core steps and an interpreter's duties say all that it does."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from workbench.ir.lower.scxml.blocks import ExecutableItem, branching
from workbench.ir.lower.scxml.content import ContentLowering
from workbench.ir.lower.scxml.data_model import by_case
from workbench.ir.lower.scxml.invocations import STOPPED, ChildInvocation
from workbench.ir.lower.scxml.queues import Occurrence, is_set
from workbench.ir.lower.scxml.session import NO_EVENT, ScxmlSession
from workbench.ir.lower.scxml.values import ERROR, UNDEFINED, Datum, opaque
from workbench.ir.lower.transitions import history_variable
from workbench.language.scxml import (
    INVOKED,
    KEPT_ATTRIBUTE,
    KEPT_CHILD,
    KEPT_DATA,
    Element,
    blocks_of,
    children_named,
    from_text,
    tag_of,
)
from workbench.model.event_sources import EventSources
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    Compare,
    Expr,
    InState,
    Unknown,
    Var,
    all_of,
    any_of,
    constant,
    negation,
)
from workbench.model.footprints import machine_steps, targets_in
from workbench.model.machines import (
    DONE,
    HISTORIES,
    TOP,
    Duty,
    Hierarchy,
    Interpreter,
    Kept,
    Machine,
    State,
    Transition,
    private_event,
)
from workbench.model.steps import Raise, Script, Step, Write

_RUNNING = "(running)"
_NEVER = Compare("==", TRUE, FALSE)
_FINALIZING = constant("finalizing")  # In `current_event`, between a <finalize> and the transitions for its event.


class MachineLowering:
    def __init__(self, session: ScxmlSession, unclaimed: dict[str, ScxmlSession], sources: EventSources) -> None:
        """Prepares one machine.

        The sessions that it invokes are taken out of `unclaimed`, which has them by their `invoked_as`.
        """
        self.session, self._machine, self._sources = session, session.machine, sources
        self._hierarchy = Hierarchy(session.machine)
        self._content = ContentLowering(session)
        owners = {TOP: session.machine.kept} | {state.id: state.kept for state in session.machine.states}
        self._kept = {owner: list(_elements(kept)) for owner, kept in owners.items()}
        self._binds_late = dict(session.machine.kept).get(KEPT_ATTRIBUTE + "binding") == "late"
        session.data.declared.update(data.get("id", "").strip() for owner in owners for data in self._of(owner, "data"))
        self._given: set[str] = set()
        self.invocations: list[ChildInvocation] = []
        for host in owners:
            for element in self._of(host, "invoke"):
                names = [each.get(INVOKED, "") for each in children_named(element, "content")]
                child = unclaimed.pop(names[0], None) if names else None
                self.invocations.append(ChildInvocation(element, host, len(self.invocations) + 1, session, child))

    def lowered(self, invoked: Mapping[ScxmlSession, ChildInvocation]) -> Machine:
        session = self.session
        session.start_over()
        self._given = invoked[session].given if session in invoked else set()
        start = self._start()
        states = tuple(map(self._state, self._machine.states))
        transitions = tuple(self._transition(each, start) for each in self._machine.transitions)
        duties = [duty for each in self.invocations for duty in each.duties(self._content, self._sources)]
        duties += (duty for each in list(session.posted) for duty in self._arrivals(each))
        duties += (duty for timer in session.timers.values() for duty in timer.duties())
        tracks = session.reads_event or self._finalizes
        on_error = session.error() if any(each.guard_error != FALSE for each in transitions) else ()
        interpreter = Interpreter(
            tuple(duties), on_error, session.current_event if tracks else None, self._dispensable()
        )
        machine = replace(self._machine, states=states, transitions=transitions, interpreter=interpreter)
        return self._as_child(machine) if self._machine.invoked_as else machine

    @property
    def _finalizes(self) -> bool:
        return any(each.finalizes for each in self.invocations)

    def _dispensable(self) -> tuple[Var, ...]:
        session = self.session
        is_subsumed = all(session.comes_anyway(each.name) for each in session.posted)
        if self.invocations or not is_subsumed or not all(each.only_posts for each in session.timers.values()):
            return ()
        timing = [step for timer in session.timers.values() for step in timer.start()]
        return tuple(dict.fromkeys(targets_in([*session.queue.clear(), *timing]))) if session.posted else ()

    def _of(self, owner: str, tag: str) -> list[Element]:
        return [each for each in self._kept[owner] if tag_of(each) == tag]

    def _reset(self) -> list[Step]:
        session = self.session
        queue = session.queue.clear() if session.posted else []
        queue += (
            Write(session.queue.overflowed(session.occurrences[each]), FALSE)
            for each in session.posted
            if not session.comes_anyway(each.name)
        )
        return [*session.data.resets(), *queue, Write(session.current_event, constant(NO_EVENT))]

    def _start(self) -> tuple[Step, ...]:
        self.session.data.system["_event"] = {UNDEFINED: TRUE}
        owners = [TOP] if self._binds_late else self._kept
        steps = [step for owner in owners for step in self._declarations(owner)]
        steps += self._content.finished(self._content.of_elements(self._of(TOP, "script")))
        # A variable whose only writes can never run must not turn into an input.
        kept = [Write(var, var) for var in dict.fromkeys(targets_in(machine_steps(self._machine)))]
        return (*([] if self._machine.invoked_as else self._reset()), *branching(_NEVER, kept), *steps)

    def _declarations(self, owner: str) -> list[Step]:
        own = (data for data in self._of(owner, "data") if data.get("id", "").strip() not in self._given)
        return [step for data in own for step in self._content.declaration(data)]

    def _bound(self, state: str) -> Var:
        return Var("state", self._machine.id, f"data of {state!r} is bound")

    def _state(self, state: State) -> State:
        self.session.focus(None)
        entry: list[Step] = []
        if self._binds_late and (declarations := self._declarations(state.id)):
            entry += branching(is_set(self._bound(state.id)), [], [Write(self._bound(state.id), TRUE), *declarations])
        cancelled = [element.get("sendid", "") for element in _leading_cancels(state)]
        entry += (step for block in blocks_of(state, "onentry") for step in self._content.block(block, cancelled))
        leaving = [step for block in blocks_of(state, "onexit") for step in self._content.block(block)]
        for invocation in (each for each in self.invocations if each.host == state.id):
            entry += invocation.on_entry
            leaving += invocation.on_exit
        if state.kind == "final" and state.parent != TOP:
            entry += self._done(state, Occurrence(DONE + state.parent, "platform"))
            outer = self._hierarchy.states[state.parent].parent
            if self._hierarchy.is_parallel(outer):
                entry += branching(self._is_done(outer), self.session.completion(Occurrence(DONE + outer, "platform")))
        return replace(state, entry=tuple(entry), exit=tuple(leaving))

    def _done(self, final: State, occurrence: Occurrence) -> tuple[Step, ...]:
        session = self.session

        def sent(data: Datum) -> tuple[Step, ...]:
            done = replace(occurrence, data=data)
            if final.parent != TOP:
                return session.completion(done)
            return session.parent.post(done, session) if session.parent else ()

        for element in self._of(final.id, "donedata"):
            cases = self._content.payload(element)
            # Engines differ over the data of the event after an error.
            failed = (*session.error(), *sent(opaque())) if ERROR in cases else ()
            return self._content.finished([ExecutableItem(by_case(cases, sent), cases.get(ERROR, FALSE), failed)])
        return sent(UNDEFINED)

    def _is_done(self, state: str) -> Expr:
        children = self._hierarchy.children(state)
        if self._hierarchy.is_parallel(state):
            return all_of(self._is_done(each.id) for each in children if each.kind not in HISTORIES)
        return any_of(InState(self._machine.id, each.id) for each in children if each.kind == "final")

    def _transition(self, transition: Transition, start: tuple[Step, ...]) -> Transition:
        session, source = self.session, self._hierarchy.states[transition.source]
        session.focus(transition.events or None)
        guard, fails = self._content.guard(transition.guard)
        events = [key for each, key in session.occurrences.items() if session.hears(each.name, transition.events)]
        if not self._machine.invoked_as:
            events = [*transition.events, *events]
        elif transition.events and not events:
            events = [private_event("nothing", session.name, 0)]
        if not events and self._finalizes and source.kind in ("normal", "parallel"):
            guard = all_of([Compare("!=", session.current_event, _FINALIZING), guard])
        steps = self._content.block(transition.steps)
        return replace(
            transition,
            events=tuple(events),
            guard=guard,
            steps=start + steps if source.kind == "initial" and source.parent == TOP else steps,
            guard_error=fails if session.hears("error.execution") else FALSE,
        )

    def _arrivals(self, occurrence: Occurrence) -> Iterator[Duty]:
        session = self.session
        event = session.occurrences[occurrence]
        steps = [step for each in self.invocations for step in each.on_external(occurrence, self._content)]
        if session.hears(occurrence.name):
            steps += (*([Write(session.current_event, _FINALIZING)] if self._finalizes else []), Raise(event))
        else:
            steps.append(Write(session.current_event, constant(event)))
        started = [negation(each.is_due) for each in self.invocations]
        is_first = all_of([session.queue.starts_with(event), *started])
        yield Duty(f"{event} leaves the external queue", is_first, (*session.queue.pop(), *steps))
        if session.comes_anyway(occurrence.name):
            return
        is_left_over = all_of([is_set(session.queue.overflowed(event)), Unknown(f"when {event} leaves a full queue")])
        yield Duty(f"{event} leaves the overfull external queue", is_left_over, tuple(steps), optional=True)

    def _as_child(self, machine: Machine) -> Machine:
        """Wraps a child's states in one more.

        That is entered when the parent starts the child, and left when it ends or is cancelled.
        """
        session, running = self.session, is_set(self.session.running)
        forgotten = [
            *(Write(history_variable(machine.id, s.id), UNSET) for s in machine.states if s.kind in HISTORIES),
            *(Write(self._bound(state.id), FALSE) for state in machine.states if self._binds_late),
            *(step for timer in session.timers.values() for step in timer.cancel()),
        ]
        frame = (
            State("(start)", "initial", anonymous=True),
            State(STOPPED, "final", entry=(*self._reset(), *forgotten), anonymous=True),
            State(_RUNNING, anonymous=True),
        )
        ways = [
            Transition("(start)", "(start)", (STOPPED,)),
            Transition("(invoked)", STOPPED, (_RUNNING,), guard=running),
            Transition("(cancelled)", _RUNNING, (STOPPED,), guard=negation(running)),
        ]
        session.focus(None)
        for final in (state for state in machine.states if state.kind == "final" and state.parent == TOP):
            done = self._done(final, Occurrence(f"done.invoke.{session.invokeid.content}", "external"))
            steps = branching(running, (*done, Write(session.running, FALSE)))
            ways.append(Transition(f"(end of {final.id})", final.id, (STOPPED,), steps=steps))
        inside = (replace(state, parent=state.parent or _RUNNING) for state in machine.states)
        return replace(machine, states=(*frame, *inside), transitions=(*machine.transitions, *ways))


def _elements(kept: Kept) -> Iterator[Element]:
    parsed = (from_text(text) for key, text in kept if key in (KEPT_CHILD, KEPT_DATA))
    return (element for element in parsed if element is not None)


def _leading_cancels(state: State) -> Iterator[Element]:
    """The <cancel> elements that run whenever the state is left, since nothing before them can fail."""
    for block in blocks_of(state, "onexit"):
        for step in block:
            element = from_text(step.text) if isinstance(step, Script) else None
            if element is not None and tag_of(element) == "cancel" and element.get("sendid"):
                yield element
            elif not isinstance(step, Write):
                break
