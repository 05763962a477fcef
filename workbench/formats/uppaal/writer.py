"""Exports a project. Templates keep their text, and other machines are flattened."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

from workbench.formats.export_obstacles import Obstacles
from workbench.formats.files import refusal
from workbench.formats.uppaal.document import (
    Excerpt,
    ModelFile,
    UppaalAutomaton,
    UppaalEdge,
    UppaalLocation,
    without_comments,
)
from workbench.formats.uppaal.flattening import FlatMachine
from workbench.formats.uppaal.positions import as_location
from workbench.formats.uppaal.printing import Speller, UppaalNames, is_name
from workbench.formats.uppaal.reader import COMMENT
from workbench.formats.uppaal.xml_text import xml_of
from workbench.ir.lower.rules import Lowering
from workbench.ir.lower.templates import instantiated
from workbench.ir.lower.templates.instances import constants_of
from workbench.ir.lower.transitions import MachineStructure
from workbench.language.printing import quote, show_variable
from workbench.language.templates.labels import QUANTIFIERS
from workbench.model.expressions import FALSE, TRUE, Code, Expr, InState, Var
from workbench.model.footprints import machine_steps, targets_in
from workbench.model.layout import Point
from workbench.model.machines import DONE, TOP, Machine, MachineTemplate, State, Transition
from workbench.model.plain import Vocabulary
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Raise, flatten
from workbench.workers.jobs import WorkerError

_SYSTEM_LINE = re.compile(r"\bsystem\b[^;<]*")


def write(project: Project, path: Path) -> str:
    if path.suffix.lower() != ".xml":
        raise refusal(path, "an UPPAAL model is written as NAME.xml, with its queries in it")
    model = _UppaalWriter(project).model()
    try:
        return xml_of(model, [claim.id for claim in project.properties])
    except ValueError:
        raise refusal(path, "a name or a comment has a control character, which XML cannot hold") from None


class _UppaalWriter:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._core, problems = instantiated(project)
        if problems:
            raise ProblemsError(problems)
        self._obstacles = Obstacles("UPPAAL")
        self._vocabulary = Vocabulary(self._core)
        self._speller = Speller(self._obstacles, self._vocabulary.declarations, {})
        templates = [each.template or MachineTemplate() for each in project.machines]
        code = [
            project.declarations,
            project.system,
            *(each.parameters + " " + each.declarations for each in templates),
        ]
        in_code = set(re.findall(r"\w+", " ".join(code))) - {each.var.name for each in project.variables}
        self._names = UppaalNames(in_code | {each.id for each in project.machines if each.has_code})
        self._globals: list[str] = []
        self._processes: dict[str, str] = {}
        self._locations: dict[InState, list[str]] = defaultdict(list)  # Of the machines that are flattened.
        self._passing: list[str] = []
        self._has_opening = False
        self._listeners: dict[str, list[str]] = defaultdict(list)
        self._channels: dict[str, str] = {}

    def model(self) -> ModelFile:
        project, obstacles = self._project, self._obstacles
        obstacles.machines_only(project)
        if project.initially != TRUE:
            obstacles.add("an initial constraint")
        written = {var for machine in self._core.machines for var in targets_in(machine_steps(machine))}
        constants = constants_of(project) if project.has_code else {}
        for variable in project.variables:
            obstacles.subject = Ref("variable", show_variable(variable.var))
            self._declare(variable, variable.var in written, variable.var.name in constants)
        for machine in project.machines:
            for event in dict.fromkeys(event for each in machine.transitions for event in each.events):
                self._listeners[event].append(machine.id)
        automata = []
        for machine in project.machines:
            obstacles.subject = Ref("machine", machine.id)
            automata += [self._template(machine)] if machine.has_code else self._flattened(machine)
        claims = zip(project.properties, self._core.properties, strict=True)
        queries = [Excerpt(self._query(*each)) for each in claims]
        obstacles.raise_any()
        declarations = "\n".join(filter(None, (*self._globals, project.declarations)))
        return ModelFile(Excerpt(declarations), automata, Excerpt(self._system()), queries)

    def _declare(self, variable: Variable, is_written: bool, replaces_constant: bool = False) -> None:
        var, start, speller = variable.var, variable.initial, self._speller
        speller.declared[var] = variable
        name = speller.names[var] = self._names.fresh(show_variable(var))
        if self._project.has_code and var.scope not in ("hidden", "state") and name != show_variable(var):
            self._obstacles.add("this name beside templates; use ASCII letters, digits and _")
        if variable.type == "clock":
            self._globals.append(f"clock {name};")
            if variable.free_start or (start and start.data):
                self._obstacles.add("a clock that does not start at 0")
        elif variable.type == "parameter":
            if start is None or replaces_constant:
                self._obstacles.add("a parameter; delete it, or make it a constant")
            self._globals.append(f"const int {name} = {speller.text(start or FALSE)};")
        elif start is None or variable.input or not is_written:
            self._obstacles.add("inputs, or variables without a first value")
        elif variable.type == "enumeration":
            for value in (each for each in variable.listed if each not in speller.names):
                speller.names[value] = self._names.fresh(value.data)
                self._globals.append(f"const int {speller.names[value]} = {len(speller.names)};")
            self._globals.append(f"int {name} = {speller.text(start)};")
        elif variable.type in ("boolean", "integer", "number"):
            low, high = (
                -32768 if variable.low is None else variable.low,
                32767 if variable.high is None else variable.high,
            )
            kind = "bool" if variable.type == "boolean" else f"int[{-(-low // 1)}, {high // 1}]"
            self._globals.append(f"{kind} {name} = {speller.text(start)};")
        else:
            self._obstacles.add("text, or a variable without a type")

    def _template(self, machine: Machine) -> UppaalAutomaton:
        template, speller, functions = machine.template or MachineTemplate(), self._speller, list[str]()
        self._processes[machine.id] = self._checked(machine.id)
        starts = {state.id for state in machine.states if state.kind == "initial"}
        locations, initial, edges = [], "", []
        for state in (each for each in machine.states if each.id not in starts):
            self._obstacles.subject = Ref("state", state.id, machine.id)
            locations.append(self._location(state, machine))
        for each in machine.transitions:
            self._obstacles.subject = Ref("transition", each.id, machine.id)
            if each.events or each.after is not None or each.eager or each.label or len(each.targets) > 1:
                self._obstacles.add("events, prose, 'after' or 'at once' in a template; use channels and clocks")
            if each.source in starts:
                if initial or each != Transition(each.id, each.source, each.targets, kept=each.kept):
                    self._obstacles.add("a label on the initial arrow of a template")
                initial = each.targets[0]
                continue
            texts = {
                "select": each.select,
                "guard": speller.guard(each.guard),
                "channel": each.sync,
                "updates": speller.updates(each.steps, self._function_adder(functions)),
            }
            nails = tuple(map(as_location, self._project.layout.bends.get(self._obstacles.subject, ())))
            target, comment = (*each.targets, each.source)[0], dict(each.kept).get(COMMENT, "")
            edges.append(UppaalEdge(each.source, target, 0, {k: Excerpt(v) for k, v in texts.items()}, nails, comment))
        if not initial:
            self._obstacles.add("a machine without an initial arrow")
        declarations = Excerpt("\n".join(filter(None, (template.declarations, *functions))))
        return UppaalAutomaton(machine.id, 0, Excerpt(template.parameters), declarations, locations, initial, edges)

    def _location(self, state: State, machine: Machine) -> UppaalLocation:
        if state.parent != TOP or state.kind not in ("normal", "choice") or state.entry or state.exit:
            self._obstacles.add("nested or final states, or entry and exit steps, in a template")
        is_nameless = state.id.startswith("(") or state.kind == "choice"
        return UppaalLocation(
            state.id,
            "" if is_nameless else self._checked(state.id),
            0,
            Excerpt(self._invariant(state.invariant, dict(state.rates))),
            state.urgent,
            state.committed,
            state.kind == "choice",
            self._position(Ref("state", state.id, machine.id)),
            dict(state.kept).get(COMMENT, ""),
        )

    def _flattened(self, machine: Machine) -> list[UppaalAutomaton]:
        obstacles, speller, functions = self._obstacles, self._speller, list[str]()
        raises = any(isinstance(step, Raise) for step in flatten(machine_steps(machine)))
        events = {event for each in machine.transitions for event in each.events}
        if raises or machine.run_to_completion or any(event.startswith(DONE) for event in events):
            obstacles.add("raised events, or SCXML's run to completion")
            return []
        try:
            layout = MachineStructure(
                machine, self._vocabulary, Lowering(self._vocabulary, [], checks_ranges=False).steps
            )
            flat = FlatMachine(layout)
        except WorkerError as error:
            obstacles.add(f"this machine: {error.message}")
            return []
        for timer in dict.fromkeys(layout.timers.values()):
            self._declare(Variable(timer, "clock"), is_written=True)
        for flag in filter(None, (layout.lapsed(arrow) for found in layout.arrows.values() for arrow in found)):
            self._declare(Variable(flag, "boolean", initial=FALSE), is_written=True)
        name = self._processes[machine.id] = self._names.fresh(machine.id)
        locations, edges, initial = list(self._flat_locations(flat, machine)), [], "0"
        for edge in flat.edges:
            event = edge.command.event if edge.command.fired else ""
            texts = {
                "guard": speller.guard(edge.guard),
                "channel": self._channel(event, machine),
                "updates": speller.updates(edge.steps, self._function_adder(functions)),
            }
            edges.append(
                UppaalEdge(str(edge.source), str(edge.target), 0, {k: Excerpt(v) for k, v in texts.items()}, (), event)
            )
        if opening := [step for step in flat.opening if getattr(step, "target", None) not in layout.timers.values()]:
            if self._has_opening:
                obstacles.add("steps at the start of several machines, since it would take them in any order")
            initial, updates = self._names.fresh("starting"), speller.updates(opening, self._function_adder(functions))
            self._has_opening = True
            locations.append(UppaalLocation(initial, initial, 0, committed=True))
            edges.append(UppaalEdge(initial, "0", 0, {"updates": Excerpt(updates)}))
            self._passing.append(f"{name}.{initial}")
        return [UppaalAutomaton(name, 0, Excerpt(), Excerpt("\n".join(functions)), locations, initial, edges)]

    def _flat_locations(self, flat: FlatMachine, machine: Machine) -> Iterator[UppaalLocation]:
        names, process = UppaalNames(self._speller.names.values()), self._processes[machine.id]
        for position, configuration in enumerate(flat.configurations):
            states = [configuration.layout.states[each] for each in configuration.active]
            leaves = [each.id for each in states if all(other.parent != each.id for other in states)]
            name, may_delay = names.fresh("_".join(leaves)), flat.known_in(position, configuration.may_delay)
            for state in states:
                self._locations[InState(machine.id, state.id)].append(f"{process}.{name}")
            self._passing += [f"{process}.{name}"] * bool(configuration.passing)
            if may_delay not in (TRUE, FALSE):
                self._obstacles.add("a transition that is taken at once when its guard holds")
            yield UppaalLocation(
                str(position),
                name,
                0,
                Excerpt(self._invariant(flat.known_in(position, configuration.invariant.guard), configuration.rates)),
                urgent=may_delay == FALSE,
                committed=bool(configuration.passing) or any(each.committed for each in states),
                at=self._position(Ref("state", leaves[0], machine.id)) if len(states) == 1 else None,
            )

    def _channel(self, event: str, machine: Machine) -> str:
        """The synchronisation label for an event.

        An event from outside is a step of its own, or a handshake if two machines take it together.
        """
        listeners = self._listeners.get(event, [])
        if any(each.source != "outside" for each in self._project.events if event and each.name in (event, "*")):
            return self._obstacles.add(f"the event {quote(event)}, which does not simply come from outside")
        if len(listeners) > 2:
            return self._obstacles.add(f"the event {quote(event)}, which more than two machines take together")
        if len(listeners) == 2 and event not in self._channels:
            self._channels[event] = self._names.fresh(event)
            self._globals.append(f"chan {self._channels[event]};")
        return self._channels[event] + "!?"[listeners.index(machine.id)] if len(listeners) == 2 else ""

    def _invariant(self, invariant: Expr, rates: dict[Var, Fraction]) -> str:
        text = self._speller.guard(invariant)
        if any(rate not in (0, 1) for rate in rates.values()):
            self._obstacles.add("clock rates other than 0 and 1")
        parts = [f"({text})" if rates and text else text]
        return " && ".join(filter(None, (*parts, *(f"{self._speller.text(c)}' == {r}" for c, r in rates.items()))))

    def _function_adder(self, functions: list[str]) -> Callable[[str], str]:
        def add(body: str) -> str:
            name = self._names.fresh(f"step{len(functions) + 1}")
            functions.append(f"void {name}() {{ {body} }}")
            return name

        return add

    def _query(self, written: Property, claim: Property) -> str:
        self._obstacles.subject = Ref("property", claim.id)
        condition, response = (
            self._speller.text(own if isinstance(own, Code) else lowered, self._in_state)
            for own, lowered in ((written.condition, claim.condition), (written.response, claim.response))
        )
        passing = " || ".join(self._passing)
        if written.kind == "no_deadlock":
            return "A[] !deadlock" + self._when_all_are_final()
        if written.kind in ("never", "always"):
            condition = f"!({condition})" if written.kind == "never" else condition
            return f"A[] {passing} || ({condition})" if passing else f"A[] {condition}"
        if written.kind == "reachable":
            return f"E<> !({passing}) && ({condition})" if passing else f"E<> {condition}"
        if not written.is_query or written.within is not None or passing:
            advice = "it assumes no fairness and has no deadlines, so write a query such as A<> p or p --> q"
            return self._obstacles.add(f"'{written.kind.replace('_', ' ')}' with the same meaning: {advice}")
        return (
            f"{condition} --> {response}" if written.kind == "leads_to" else f"{QUANTIFIERS[written.kind]} {condition}"
        )

    def _when_all_are_final(self) -> str:
        finals = [
            [InState(machine.id, each.id) for each in machine.states if each.kind == "final" and each.parent == TOP]
            for machine in self._core.machines
        ]
        tests = (f"({' || '.join(map(self._in_state, each))})" for each in finals)
        return f" || {' && '.join(tests)}" if all(finals) else ""

    def _in_state(self, test: InState) -> str:
        if any(machine.id == test.machine and not machine.has_code for machine in self._project.machines):
            return " || ".join(self._locations[test]) or "false"
        return f"{test.machine}.{self._checked(test.state)}"

    def _system(self) -> str:
        text = self._project.system
        plain = [self._processes[each.id] for each in self._project.machines if not each.template]
        running = dict.fromkeys(self._processes.get(each.id, each.id.partition("(")[0]) for each in self._core.machines)
        if not (line := _SYSTEM_LINE.search(without_comments(text))):
            has_line = _SYSTEM_LINE.search(without_comments(self._project.declarations))
            return text if has_line else f"{text}\nsystem {', '.join(running)};".lstrip()
        named = re.findall(r"\w+", without_comments(text)[line.start() :])
        return text[: line.end()] + "".join(f", {each}" for each in plain if each not in named) + text[line.end() :]

    def _position(self, ref: Ref) -> Point | None:
        at = self._project.layout.positions.get(ref)
        return as_location(at, is_corner=True) if at else None

    def _checked(self, name: str) -> str:
        # Which words are reserved depends on the version, so a name that came from such a file goes back as it is.
        is_native = name.isascii() and name.isidentifier() and self._project.machines[0].imported_from == "uppaal"
        if not (is_native or is_name(name)):
            self._obstacles.add(f"the name {quote(name)}; use ASCII letters, digits and _, and none of its keywords")
        return name
