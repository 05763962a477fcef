"""Where each event that machines wait for comes from: outside, a `raise`, or both."""

from functools import cached_property

from msgspec.structs import replace

from workbench.model.footprints import every_step
from workbench.model.machines import DONE, EVERY_EVENT, EventDeclaration, EventSource, event_name, is_private
from workbench.model.project import Project
from workbench.model.steps import Raise


class EventSources:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.declared = {each.name: each.source for each in project.events}

    @cached_property
    def raised(self) -> set[str]:
        return {step.event for step in every_step(self._project) if isinstance(step, Raise)}

    @cached_property
    def awaited(self) -> dict[str, bool]:
        """The events that transitions wait for, and whether only machines that run to completion do."""
        awaited: dict[str, bool] = {}
        for machine in self._project.machines:
            for transition in machine.transitions:
                for event in (event_name(machine, each) for each in transition.events):
                    awaited[event] = awaited.get(event, True) and machine.run_to_completion
        return awaited

    def source(self, event: str) -> EventSource:
        """Where the event comes from.

        Without a declaration, an event that is raised is internal, except under SCXML's semantics.
        """
        if is_private(event) or event.startswith(DONE):
            return "internal"
        declared = self.declared.get(event) or self.declared.get(EVERY_EVENT)
        if declared == "internal":
            return declared
        if event not in self.raised:
            return declared or "outside"
        return "both" if declared or self.awaited.get(event) else "internal"

    def comes_from_outside(self, event: str) -> bool:
        return self.source(event) != "internal"

    def presumed_internal(self) -> list[str]:
        """The events that are kept from coming from outside by nothing but a `raise`."""
        if EVERY_EVENT in self.declared:
            return []
        undeclared = (event for event in self.awaited if event not in self.declared and event in self.raised)
        named = (event for event in undeclared if not is_private(event) and not event.startswith(DONE))
        return sorted(event for event in named if self.source(event) == "internal")


def declare_event(project: Project, name: str, source: EventSource | None) -> Project:
    """Declares where an event comes from. None takes the declaration away."""
    others = [each for each in project.events if each.name != name]
    events = [*others, *([EventDeclaration(name, source)] if source else [])]
    return replace(project, events=tuple(sorted(events, key=lambda each: each.name)))


def keeping_outside_events(before: Project, after: Project) -> Project:
    """The edited project, in which an event that came from outside still does although it is now raised too."""
    if not after.machines or (before.machines is after.machines and before.rules is after.rules):
        return after
    old, new = EventSources(before), EventSources(after)
    for event in old.awaited:
        was_outside = event in new.raised and old.source(event) == "outside"
        if was_outside and new.declared.get(event) == old.declared.get(event):
            after = declare_event(after, event, "both")
    return after
