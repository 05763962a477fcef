"""Turns a model into a project of templates. Its code stays as it is written."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from workbench.formats.files import read_bytes, read_text, refusal
from workbench.formats.imported import FileLine, Imported
from workbench.formats.uppaal import old_syntax
from workbench.formats.uppaal.document import (
    Excerpt,
    ModelFile,
    UppaalAutomaton,
    UppaalEdge,
    UppaalLocation,
    without_comments,
)
from workbench.formats.uppaal.positions import HALF_STATE, DrawingScale
from workbench.formats.uppaal.queries import as_property, kind_left_out, queries_in
from workbench.ir.lower.templates.faults import PROJECT, CodeProblem
from workbench.ir.lower.templates.instances import instances_of
from workbench.language.printing import quote, shortened
from workbench.language.templates.labels import as_condition, as_steps
from workbench.model.layout import Layout, Point
from workbench.model.machines import Kept, Machine, MachineTemplate, State, Transition
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref

COMMENT = "uppaal comment"
START = "(start)"


def read(paths: Sequence[Path]) -> Imported:
    """Reads one model and any query files, which replace its own queries.

    If it has none, `NAME.q` beside it is read.
    """
    query_files = [path for path in paths if path.suffix.lower() == ".q"]
    models = [path for path in paths if path not in query_files]
    if len(models) != 1:
        raise refusal(paths[0], "give one UPPAAL model (.xml or .xta), followed by its query file (.q)")
    path = models[0]
    # Comments are often in an older encoding, and have no bearing.
    texts = {path: read_text(path, errors="replace")}
    if texts[path].lstrip().startswith("<"):
        from workbench.formats.uppaal.xml_form import read_xml
        from workbench.formats.xml_files import parse_xml

        root = parse_xml(path, read_bytes(path))
        if str(root.tag).endswith("scxml") and not query_files:
            from workbench.formats import scxml

            return scxml.read(paths)
        if root.tag != "nta":
            raise refusal(f"{path}, line {root.sourceline}", "expected <nta> for an UPPAAL model, or <scxml>")
        model = read_xml(path, root)
    else:
        from workbench.formats.uppaal.text_form import read_xta

        model = read_xta(path, texts[path])
    queries = [] if query_files else [(path, each) for each in model.queries if each.text]
    if not (queries or query_files) and path.with_suffix(".q").is_file():
        query_files = [path.with_suffix(".q")]
    for each in query_files:
        texts[each] = read_text(each, errors="replace")
        queries += ((each, query) for query in queries_in(texts[each]))
        if each in paths and not queries_in(texts[each]):
            raise refusal(each, "this file has no query in it")
    return _ProjectBuilder(path, model).imported(queries, texts)


class _ProjectBuilder:
    def __init__(self, path: Path, model: ModelFile) -> None:
        self._path = path
        self._model = model
        self._problems: list[Problem] = []
        self._notes = [Problem(f"{path}, line {each.line}", f"left out: {each.text}") for each in model.left_out]
        self._places: dict[Ref, FileLine] = {}
        self._lines = {(PROJECT, "declarations"): model.declarations.line, (PROJECT, "system"): model.system.line}
        self._positions: dict[Ref, Point] = {}
        self._bends: dict[Ref, tuple[Point, ...]] = {}
        self._titles: dict[Ref, str] = {}

    def imported(self, queries: list[tuple[Path, Excerpt]], texts: dict[Path, str]) -> Imported:
        model = self._model
        if not model.automata:
            raise refusal(self._path, "the model has no template")
        if not re.search(r"\bsystem\b", without_comments(f"{model.declarations.text}\n{model.system.text}")):
            raise refusal(self._path, "the model has no system line, so nothing in it runs")
        project = Project(
            name=self._path.stem,
            machines=tuple(map(self._machine, model.automata)),
            declarations=old_syntax.declarations(model.declarations.text),
            system=old_syntax.declarations(model.system.text),
            properties=self._properties(queries),
            layout=Layout(self._positions, self._bends),
        )
        if self._problems:
            raise ProblemsError(self._problems)
        written_out = instances_of(project)
        if written_out.problems:
            raise ProblemsError(map(self._in_file, written_out.problems))
        running = {machine.instance_of for machine in written_out.project.machines}
        for each in model.automata:
            if each.name not in running:
                message = f"the system has no instance of {quote(each.name)}, so it takes no part"
                self._notes.append(Problem(f"{self._path}, line {each.line}", message))
        if not project.properties:
            self._notes.append(Problem(str(self._path), "there is no query to check, so only the structure is checked"))
        return Imported(project, "uppaal", tuple(self._notes), tuple(texts), texts, self._places)

    def _properties(self, queries: list[tuple[Path, Excerpt]]) -> tuple[Property, ...]:
        claims = []
        written = [
            (path, each.line, " ".join(without_comments(each.text).replace("\\\n", " ").split()))
            for path, each in queries
        ]
        for serial, (path, line, text) in enumerate((each for each in written if each[2]), 1):
            if kind := kind_left_out(text):
                self._notes.append(Problem(f"{path}, line {line}", f"left out: the {kind} query {shortened(text)}"))
            else:
                claims.append(as_property(text, f"query {serial}"))
                self._places[Ref("property", claims[-1].id)] = FileLine(path, line)
        return tuple(claims)

    def _machine(self, automaton: UppaalAutomaton) -> Machine:
        name, drawing = automaton.name, DrawingScale(automaton)
        self._mark(
            Ref("machine", name), automaton.line, parameters=automaton.parameters, declarations=automaton.declarations
        )
        ids = self._state_ids(automaton)
        states = [self._state(each, Ref("state", ids[each.key], name), drawing) for each in automaton.locations]
        transitions = []
        if automaton.initial in ids:
            transitions.append(Transition(START, START, (ids[automaton.initial],)))
            if at := self._positions.get(Ref("state", ids[automaton.initial], name)):
                self._positions[Ref("state", START, name)] = at[0] - 48, at[1] - 40
        else:
            self._refuse(automaton.line, name, "it has no initial location")
        for serial, edge in enumerate(automaton.edges, 1):
            if missing := [end for end in (edge.source, edge.target) if end not in ids]:
                self._refuse(edge.line, name, f"an edge names the location {quote(missing[0])}, which it lacks")
            else:
                transitions.append(self._transition(edge, Ref("transition", f"t{serial}", name), ids, drawing))
        template = MachineTemplate(
            old_syntax.parameters(automaton.parameters.text), old_syntax.declarations(automaton.declarations.text)
        )
        start = State(START, "initial", anonymous=True)
        return Machine(name, (start, *states), tuple(transitions), imported_from="uppaal", template=template)

    def _state_ids(self, automaton: UppaalAutomaton) -> dict[str, str]:
        """The state id for each location.

        A location without a name goes by its id in the file, in brackets so that it hides no name.
        """
        ids = {each.key: each.name or f"({each.key})" for each in automaton.locations}
        names = (Counter(each.key for each in automaton.locations), Counter(ids.values()))
        for repeated in {name for counts in names for name, count in counts.items() if count > 1}:
            self._refuse(automaton.line, automaton.name, f"two locations are called {quote(repeated)}")
        return ids

    def _state(self, location: UppaalLocation, ref: Ref, drawing: DrawingScale) -> State:
        self._mark(ref, location.line, invariant=location.invariant)
        if location.at and drawing.is_drawn:
            self._positions[ref] = drawing.point(location.at, (16, 16) if location.is_branch_point else HALF_STATE)
        return State(
            ref.id,
            "choice" if location.is_branch_point else "normal",
            invariant=as_condition(location.invariant.text),
            urgent=location.urgent,
            committed=location.committed,
            kept=_kept(location.comment),
        )

    def _transition(self, edge: UppaalEdge, ref: Ref, ids: dict[str, str], drawing: DrawingScale) -> Transition:
        self._mark(ref, edge.line, **edge.labels)
        self._titles[ref] = f"edge {ids[edge.source]} → {ids[edge.target]}"
        if edge.nails and drawing.is_drawn:
            self._bends[ref] = tuple(map(drawing.point, edge.nails))
        select, guard, channel, updates = (
            edge.labels.get(part, Excerpt()).text for part in ("select", "guard", "channel", "updates")
        )
        return Transition(
            ref.id,
            ids[edge.source],
            (ids[edge.target],),
            guard=as_condition(guard),
            steps=as_steps(updates),
            select=without_comments(select).strip(),
            sync=without_comments(channel).strip(),
            kept=_kept(edge.comment),
        )

    def _mark(self, ref: Ref, line: int, **parts: Excerpt) -> None:
        self._places[ref] = FileLine(self._path, line)
        self._lines |= {(ref, part): excerpt.line for part, excerpt in parts.items()}

    def _refuse(self, line: int, template: str, message: str) -> None:
        self._problems.append(Problem(f"{self._path}, line {line}, template {quote(template)}", message))

    def _in_file(self, found: CodeProblem) -> Problem:
        subject = found.subject
        line = self._lines.get((subject, found.part), 1) + max(found.line, 1) - 1
        template = [] if subject == PROJECT else [f"template {quote(subject.owner or subject.id)}"]
        element = self._titles.get(subject, f"location {subject.id}")
        part = f"{found.part} of {element}" if subject.owner else found.part
        return Problem(", ".join([f"{self._path}, line {line}", *template, part]), found.message, subject)


def _kept(comment: str) -> Kept:
    return ((COMMENT, comment),) if comment else ()
