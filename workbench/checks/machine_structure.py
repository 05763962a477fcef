"""Findings that follow from a machine's arrows alone. Guards are taken to be possible, so no search is needed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from workbench.checks.machine_validation import skeleton_problems
from workbench.checks.time_locks import TimeLocks
from workbench.model.events import Event
from workbench.model.findings import KINDS, Finding, FindingKind, Severity
from workbench.model.graphs import strong_components
from workbench.model.machines import HISTORIES, TOP, Hierarchy, Machine, State, event_matches
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Await, Raise, flatten

_NAMED_AT_MOST = 5
# These formats have no final states, and their queries say what is to be checked.
_TIMED_AUTOMATA = ("imitator", "uppaal")


def structural_findings(project: Project) -> list[Finding]:
    """The findings that follow from states and arrows alone.

    For every machine whose states form a tree, whatever else is wrong with it.
    """
    sound = [machine for machine in project.machines if not (machine.invoked_as or skeleton_problems(machine))]
    # A search of the machines finds the same time locks, with a trace.
    locks = None if project.settings.search_machines else TimeLocks(project)
    return [each for machine in sound for each in _findings_in(machine, locks)] + list(_unhandled_events(project))


def reachable_states(machine: Machine) -> set[str]:
    """Those to which a path leads from the initial state, whatever its guards say."""
    walk = _ForwardWalk(Hierarchy(machine))
    walk.enter([TOP])
    return walk.reached


def _findings_in(machine: Machine, locks: TimeLocks | None) -> Iterator[Finding]:
    hierarchy = Hierarchy(machine)
    sketched: Severity | None = "warning" if machine.imported_from == "mermaid" else None

    def finding(kind: FindingKind, message: str, states: Iterable[State], severity: Severity | None = None) -> Finding:
        elements = tuple(Ref("state", state.id, machine.id) for state in states) or (Ref("machine", machine.id),)
        return Finding(kind, severity or KINDS[kind].severity, message, elements=elements)

    walk = _ForwardWalk(hierarchy)
    walk.enter([TOP])
    unreachable = {state.id for state in machine.states} - walk.reached
    walk.visit(state.id for state in machine.states)
    if TOP in walk.without_start:
        yield finding("missing_initial", f'"{machine.id}" has no initial state, so it cannot start.', (), sketched)
    dead_ends, grading = set(), _DeadEndGrading(machine, hierarchy)
    for state in machine.states:
        if state.id in walk.without_start:
            name = f'A region of "{state.parent}"' if state.anonymous else f'"{state.id}"'
            shown = hierarchy.states.get(state.parent, state) if state.anonymous else state
            yield finding(
                "missing_initial", f"{name} is entered, but has no initial state inside it.", [shown], sketched
            )
        if _is_dead_end(state, hierarchy):
            dead_ends.add(state.id)
            message = f'"{state.id}" is not final, and no transition leaves it.'
            yield finding("dead_end", message, [state], grading.severity(state))
        if state.id in unreachable and state.parent not in unreachable:
            lost = [each for each in (state, *hierarchy.descendants(state.id)) if _is_shown(each)]
            if lost:
                yield finding("unreachable", f"No path leads from the initial state to {_listed(lost)}.", lost)
    if any(state.kind == "final" for state in machine.states):
        settled = _finishing(machine, hierarchy) | dead_ends | unreachable
        stuck = [s for s in machine.states if s.id not in settled and _is_shown(s) and not hierarchy.children(s.id)]
        if stuck:
            yield finding("cannot_finish", f"No final state can be reached from {_listed(stuck)}.", stuck)
    if locks and machine.imported_from not in _TIMED_AUTOMATA:
        yield from locks.findings(machine, hierarchy, unreachable)


class _DeadEndGrading:
    """Gives dead ends their severity.

    A dead end is an error only where the author could have marked an end, and the whole machine is stuck.
    """

    def __init__(self, machine: Machine, hierarchy: Hierarchy) -> None:
        self._machine, self._hierarchy = machine, hierarchy
        self._marks_an_end = any(state.kind == "final" for state in machine.states)
        self._going_on: dict[str, bool] = {}

    def severity(self, state: State) -> Severity:
        if self._machine.imported_from in _TIMED_AUTOMATA:
            return "info"
        if self._machine.imported_from and not self._marks_an_end:
            return "warning"
        around = self._hierarchy.ancestors(state.id)
        for region, parent in zip((state.id, *around), around, strict=False):
            beside = self._hierarchy.children(parent) if self._hierarchy.is_parallel(parent) else ()
            if state.kind == "normal" and any(each.id != region and self._goes_on(each.id) for each in beside):
                return "warning"
        return "error"

    def _goes_on(self, region: str) -> bool:
        """Whether its transitions form a cycle."""
        if region not in self._going_on:
            hierarchy = self._hierarchy
            inside = {region, *(each.id for each in hierarchy.descendants(region))}

            def following(state: str) -> list[str]:
                targets = (target for each in hierarchy.outgoing(state) for target in each.targets or (state,))
                return [each for each in targets if each in inside]

            parts = strong_components(inside, following)
            self._going_on[region] = any(len(part) > 1 or part[0] in following(part[0]) for part in parts)
        return self._going_on[region]


def _is_shown(state: State) -> bool:
    return not state.anonymous and state.kind not in ("initial", *HISTORIES)


def _is_dead_end(state: State, hierarchy: Hierarchy) -> bool:
    if state.kind in ("final", "initial", *HISTORIES) or hierarchy.children(state.id):
        return False
    # Nothing can wait in a pseudo-state for an ancestor's transition.
    sources = (state.id, *hierarchy.ancestors(state.id)) if state.kind in ("normal", "parallel") else (state.id,)
    return not any(transition.targets for source in sources for transition in hierarchy.outgoing(source))


def _listed(states: Sequence[State]) -> str:
    names = [f'"{state.id}"' for state in states[:_NAMED_AT_MOST]]
    if len(states) > _NAMED_AT_MOST:
        names.append(f"{len(states) - _NAMED_AT_MOST} more")
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


class _ForwardWalk:
    """Follows transitions forwards. Entering a state takes its initial transition; visiting it does not."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self.reached: set[str] = set()
        self.without_start: set[str] = set()
        self._entered: set[str] = set()
        self._unopened: dict[str, set[str]] = {}  # The regions of each parallel state that nothing has entered yet.
        self._to_enter: list[str] = []
        self._to_visit: list[str] = []

    def enter(self, states: Iterable[str]) -> None:
        self._to_enter += states
        self.visit(())

    def visit(self, states: Iterable[str]) -> None:
        self._to_visit += states
        while self._to_enter or self._to_visit:
            if self._to_visit and (state := self._to_visit.pop()) not in self.reached and state != TOP:
                self.reached.add(state)
                self._leave(self._hierarchy.states[state])
            if self._to_enter and (state := self._to_enter.pop()) not in self._entered:
                self._entered.add(state)
                self._to_visit.append(state)
                self._descend(state)

    def _descend(self, state: str) -> None:
        children = [child for child in self._hierarchy.children(state) if child.kind not in HISTORIES]
        starts = [child for child in children if child.kind == "initial" and self._hierarchy.outgoing(child.id)]
        if not starts and (only := self._hierarchy.only_child(state)):
            starts = [only]
        if not (starts or self._hierarchy.is_parallel(state)) and (children or state == TOP):
            # That is the finding. Calling everything inside it unreachable as well would only bury it.
            self.without_start.add(state)
            self._to_visit += (inner.id for inner in self._hierarchy.descendants(state))
        else:
            self._to_enter += (child.id for child in starts or children)

    def _leave(self, state: State) -> None:
        self._to_visit.append(state.parent)
        outgoing = [transition.targets for transition in self._hierarchy.outgoing(state.id)]
        if state.kind in HISTORIES and not outgoing:
            self._to_enter.append(state.parent)
        if state.kind == "fork":
            outgoing = [tuple(target for targets in outgoing for target in targets)]
        for targets in outgoing:
            self._to_enter += targets
            self._open_regions(state, targets)

    def _open_regions(self, source: State, targets: tuple[str, ...]) -> None:
        """Notes the regions that a transition into a parallel state starts without aiming at them."""
        hierarchy = self._hierarchy
        aimed = {*targets, *(ancestor for target in targets for ancestor in hierarchy.ancestors(target))}
        for parallel in filter(hierarchy.is_parallel, aimed):
            around = hierarchy.ancestors(source.id)
            stays = parallel in around[1:] and around[around.index(parallel) - 1] in aimed
            remembered = any(
                hierarchy.states[t].kind in HISTORIES and hierarchy.states[t].parent == parallel for t in targets
            )
            if not (stays or remembered):
                if parallel not in self._unopened:
                    self._unopened[parallel] = {c.id for c in hierarchy.children(parallel) if c.kind not in HISTORIES}
                self._to_enter += self._unopened[parallel] - aimed
                self._unopened[parallel] &= aimed


def _finishing(machine: Machine, hierarchy: Hierarchy) -> set[str]:
    """The states from which a final state may be reached, found backwards over three facts about each state.

    "from": a transition of it or of an ancestor leads to one. "entering": entering it does.
    "inside": something in it does.
    """
    implies: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for transition in machine.transitions:
        for target in transition.targets:
            implies["entering", target].append(("from", transition.source))
    started = {state.parent for state in machine.states if state.kind == "initial"}
    for state in machine.states:
        name, parent = state.id, state.parent
        implies["from", parent].append(("from", name))
        implies["from", name].append(("entering", name))
        implies["entering", name].append(("inside", name))
        implies["inside", name].append(("inside", parent))
        if state.kind == "initial" or parent not in started:
            implies["entering", name].append(("entering", parent))
        if state.kind in HISTORIES:
            implies["inside", parent].append(("entering", name))
        if hierarchy.is_parallel(parent):  # Another region may finish, or leave for all of them.
            implies["inside", parent].append(("from", name))
    pending = [("entering", state.id) for state in machine.states if state.kind == "final"]
    known = set(pending)
    while pending:
        fresh = set(implies.get(pending.pop(), ())) - known
        known |= fresh
        pending += fresh
    return {name for fact, name in known if fact == "entering"}


def _unhandled_events(project: Project) -> Iterator[Finding]:
    raisers: dict[str, dict[Ref, None]] = defaultdict(dict)
    for machine in project.machines:
        blocks = [(Ref("state", state.id, machine.id), state.entry + state.exit) for state in machine.states]
        blocks += ((Ref("transition", each.id, machine.id), each.steps) for each in machine.transitions)
        for ref, steps in blocks:
            for step in flatten(steps):
                if isinstance(step, Raise):
                    raisers[step.event][ref] = None
    if not raisers:
        return
    handled = {event for machine in project.machines for each in machine.transitions for event in each.events}
    by_prefix = {
        event.rstrip(".*"): (machine, event)
        for machine in project.machines
        if machine.run_to_completion
        for each in machine.transitions
        for event in each.events
    }
    for rule in project.rules:
        awaited = (trigger for step in flatten(rule.then) if isinstance(step, Await) for trigger in step.on)
        handled.update(trigger.name for trigger in (*rule.on, *awaited) if isinstance(trigger, Event))
    for event, refs in raisers.items():
        prefixes = (event[:length] for length in range(len(event) + 1) if event[:length] in by_prefix)
        if event not in handled and not any(event_matches(*by_prefix[prefix], event) for prefix in prefixes):
            message = f'The event "{event}" is raised, but no transition or rule waits for it.'
            yield Finding("unhandled_event", KINDS["unhandled_event"].severity, message, elements=tuple(refs))
