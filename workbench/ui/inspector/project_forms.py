"""The project's settings, its properties and its notes."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from workbench.model import edits
from workbench.model.disturbances import ABSENCES, Disturbance
from workbench.model.expectations import CASCADES, CASCADES_ALLOWED
from workbench.model.findings import KINDS, FindingKind, Severity
from workbench.model.layout import Note
from workbench.model.project import Project
from workbench.model.properties import Property, assuming
from workbench.ui.files.reading import relative
from workbench.ui.inspector import slots, template_fields
from workbench.ui.inspector.form import Form
from workbench.ui.inspector.property_templates import CLAIM, MEANINGS, PROPERTIES
from workbench.ui.inspector.sentence import Sentence

_SEVERITIES = {"error": "Error: blocks export", "warning": "Warning", "info": "Info"}


def _parameters(project: Project) -> list[str]:
    return [each.var.name for each in project.variables if each.type == "parameter"]


class ProjectForm(Form[Project]):
    def read(self, project: Project) -> Project:
        return project

    def write(self, project: Project, element: Project) -> Project:
        return element

    def build(self) -> None:
        self._kind: FindingKind = "state_conflict"
        self.text("Name", "name", slots.PROSE, "Untitled")
        self.text("About", "description", slots.PROSE, "what it is for")

        self.heading("Rules")
        tip = "A clash that priority settles is then no error."
        self.switch("The runtime arbitrates by priority", self._setting("priority_arbitrates"), tip)
        tip = "A cascade is then a note and no error. An endless loop stays an error."
        self.switch("Rules may set each other off", (self._cascades_allowed, self._allow_cascades), tip)
        allowed, allow = self._setting("jurisdictions")
        limited = (lambda: allowed() is not None, lambda on: allow(() if on else None))
        self.switch("Tool calls only in listed jurisdictions", limited)
        listed = (allowed, lambda names: allow(tuple(dict.fromkeys(name.lower() for name in names))))
        self.text("Allowed", listed, slots.NAMES, "none; such as eu, ch", shown=limited[0])

        template_fields.add_shared_rows(self, lambda: self.project.has_code)

        self.heading("Searches")
        self.text("Depth", self._search("depth"), slots.optional(slots.whole_number(1)), "no limit")
        self.text("Paths", self._search("solutions"), slots.whole_number(1))
        self.text("Memory, MiB", self._search("memory_mib"), slots.whole_number(256))
        self.text("Initially", "initially", slots.GUARD, "such as p1 < p2", shown=self._has_time)
        self.switch("Fold states that others cover", self._search("folding"), "Without it, many searches never end.")
        tip = "Also look for transitions that can never be taken. It takes a search of its own."
        self.switch("Search machines for time locks", self._setting("search_machines"), tip)

        self.heading("Severities")
        kinds = dict(sorted(((kind, info.title) for kind, info in KINDS.items()), key=lambda pair: pair[1]))
        self.choice("Finding", (lambda: self._kind, self._set_kind), kinds)
        self.choice("Severity", (self._severity, self._set_severity), _SEVERITIES)
        self.remark(
            lambda: "\n".join(f"{KINDS[kind].title}: {level}" for kind, level in self.element.settings.severities)
        )

        self.heading("Checks of your own")
        self.text("Maude file", self._setting("checks_file"), slots.optional(slots.name(), ""), "none")
        self.command("Choose file…", "folder-open-outline", lambda: self.shell.run(self._choose_checks()))

    def _has_time(self) -> bool:
        timed = any(each.type in ("clock", "parameter") for each in self.element.variables)
        return timed or self.element.initially != Project().initially

    def _setting(self, name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        return (
            lambda: getattr(self.element.settings, name),
            lambda value: self.change(settings=replace(self.element.settings, **{name: value})),
        )

    def _search(self, name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        options, put = self._setting("search")
        return lambda: getattr(options(), name), lambda value: put(replace(options(), **{name: value}))

    def _cascades_allowed(self) -> bool:
        return set(CASCADES_ALLOWED) <= set(self.element.settings.severities)

    def _allow_cascades(self, allowed: bool) -> None:
        others = tuple(each for each in self.element.settings.severities if each[0] not in CASCADES)
        self._setting("severities")[1](others + CASCADES_ALLOWED * allowed)

    def _set_kind(self, kind: FindingKind) -> None:
        self._kind = kind
        self.show_ref(self.ref)

    def _severity(self) -> Severity:
        return dict(self.element.settings.severities).get(self._kind, KINDS[self._kind].severity)

    def _set_severity(self, severity: Severity) -> None:
        severities = dict(self.element.settings.severities) | {self._kind: severity}
        changed = tuple((kind, level) for kind, level in severities.items() if level != KINDS[kind].severity)
        self._setting("severities")[1](changed)

    async def _choose_checks(self) -> None:
        for path in await self.shell.choose_files("Checks of Your Own", ["Maude (*.maude)"]):
            home = self.document.path
            self._setting("checks_file")[1](relative(path, home.parent) if home else str(path))


class PropertyForm(Form[Property]):
    def read(self, project: Project) -> Property:
        return edits.property_of(project, self.ref.id)

    def write(self, project: Project, element: Property) -> Project:
        return edits.put_property(project, element)

    def build(self) -> None:
        self.name()
        sentence = self.add("", Sentence(PROPERTIES, self.scope))
        sentence.completed.connect(self._set_sentence)
        self.on_update(lambda: sentence.show_element(replace(self._claim(), unless=()), fresh=self.fresh))
        self.remark(lambda: MEANINGS[self.element.kind])
        self.text("As text", (self._claim, self._set_claim), CLAIM, wide=True)
        names = slots.SlotSyntax(self._read_parameters, slots.NAMES.write, lambda scope: _parameters(scope.project))
        self.text("Solve for", "parameters", names, "all parameters", shown=lambda: _parameters(self.project))
        self.heading("Assume that", lambda: self.project.is_home or self.element.unless)
        for disturbance, absence in ABSENCES.items():
            self._assumption(disturbance, absence)

    def _assumption(self, disturbance: Disturbance, absence: str) -> None:
        value = (
            lambda: disturbance in self.element.unless,
            lambda is_absent: self.put(assuming(self.element, disturbance, is_absent)),
        )
        tip = f"Assume that {absence}."
        self.switch(absence[0].upper() + absence[1:], value, tip, lambda: self.project.is_home or self.element.unless)

    def _set_sentence(self, claim: Property) -> None:
        self._set_claim(replace(claim, unless=claim.unless or self.element.unless))

    def _claim(self) -> Property:
        return replace(self.element, id="", parameters=())

    def _set_claim(self, claim: Property) -> None:
        self.put(replace(claim, id=self.element.id, parameters=self.element.parameters))

    def _read_parameters(self, text: str, scope: slots.Scope) -> tuple[str, ...]:
        names: tuple[str, ...] = slots.NAMES.read(text, scope)
        for name in names:
            if name not in _parameters(scope.project):
                raise ValueError(f'There is no parameter "{name}".')
        return names


class NoteForm(Form[Note]):
    def read(self, project: Project) -> Note:
        return edits.note_of(project, self.ref.id)

    def write(self, project: Project, element: Note) -> Project:
        return edits.put_note(project, element)

    def build(self) -> None:
        self.text("Text", "text", slots.PROSE, "Shift+Enter starts a line.", wide=True)
