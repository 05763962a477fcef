"""The Properties panel: what became of each claim, and for which parameter values."""

from fractions import Fraction
from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from workbench.language.plurals import counted
from workbench.language.printing import show_number, show_property
from workbench.model import edits
from workbench.model.disturbances import ABSENCES, Disturbance
from workbench.model.project import Project
from workbench.model.properties import Property, assuming
from workbench.model.refs import Ref
from workbench.model.report import PropertyResult
from workbench.model.traces import Trace
from workbench.ui import theme
from workbench.ui.dock_space import DockSpace
from workbench.ui.latest_request import LatestRequest
from workbench.ui.results.stepper import Stepper
from workbench.ui.results.wording import Look
from workbench.ui.shell import Shell
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets.buttons import action_button, button, column, row
from workbench.ui.widgets.containers import bar, fill, scrolling, split
from workbench.ui.widgets.placeholder import IconLabel, Placeholder
from workbench.ui.widgets.table import Cell, Table
from workbench.ui.widgets.text import ElidedLabel, Paragraph

DOCK = "properties"
_LOOKS = {
    "holds": Look("Holds", "check-circle", "success"),
    "violated": Look("Violated", theme.SEVERITY_ICONS["error"], "error"),
    "unverified": Look("Unverified", "help-circle", "warning"),
}
_WANTED = {"reachable": "Reachable", "possibly_always": "Possible"}
_UNCHECKED = Look("Not verified yet", "circle-outline", "muted")


class PropertiesPanel(QStackedWidget):
    def __init__(self, shell: Shell, verification: Verification, stepper: Stepper) -> None:
        super().__init__()
        self._shell, self._verification, self._stepper = shell, verification, stepper
        self._claims: tuple[Property, ...] = ()
        self._results: dict[str, PropertyResult] = {}
        self._plotted: PropertyResult | None = None
        self._point: LatestRequest[tuple[str, Project, Trace | None]] = LatestRequest(
            shell, self._open_point, lambda error: self._no_path(error.message)
        )
        self.table = Table("Properties list", self._cell)
        self._icon = IconLabel("circle-outline")
        self.heading = ElidedLabel(role="heading")
        self.claim, self.sentence, self.words, self.effort = Paragraph(), Paragraph(), Paragraph(), Paragraph("muted")
        self.claim.setFont(theme.mono_font())
        self.region: QWidget | None = None
        self._step_through = shell.actions.add(
            "properties.path",
            "Step Through Property's Path",
            self._open,
            menu="Verify",
            group=10,
            icon="debug-step-over",
        )
        self._step_through.setIconText("Step through")
        head = bar(self._icon, self.heading, action_button(self._step_through, labelled=True), stretch=self.heading)
        self.assume = {
            each: button(f"Assume that {absence}", partial(self._assume_away, each), "link")
            for each, absence in ABSENCES.items()
        }
        offers = column(*(row(each, None) for each in self.assume.values()), spacing=0)
        told = (self.claim, self.sentence, offers, self.words, self.effort)
        body = scrolling(column(*told, None, margin=theme.GAP, spacing=5))
        self._plot_place = column(spacing=0)
        self._content = QWidget()
        fill(self._content, split((self.table, 24), (column(head, body, spacing=0), 30), (self._plot_place, 46)))
        hint = "A property is a claim that Verify proves or refutes, such as “never both open and armed”."
        add = button("Add property", lambda: shell.actions["insert.property"].trigger(), icon="plus")
        self._placeholder = Placeholder("shield-check-outline", "No properties", hint, add)
        self.addWidget(self._placeholder)
        self.addWidget(self._content)
        self.setFocusProxy(self.table)
        self.table.row_changed.connect(self._go_to)
        self.table.row_activated.connect(lambda: self._step_through.trigger())
        verification.changed.connect(self._refresh)
        shell.document.selection_changed.connect(self._follow_selection)
        shell.document.loaded.connect(self._point.cancel)
        self._refresh()

    @property
    def current(self) -> tuple[Property, PropertyResult | None] | None:
        claim = self._claims[self.table.current_row] if self.table.current_row >= 0 else None
        return (claim, self._results.get(claim.id)) if claim else None

    def come_forward(self) -> None:
        self._shell.show_dock(DOCK)
        self.set_in_front(True)

    def set_in_front(self, in_front: bool) -> None:
        if in_front and self.region:
            self._shell.service(DockSpace).make(DOCK)

    def show_worst(self) -> None:
        """Select a property that does not hold, unless one is selected."""
        failing = [
            row for row, claim in enumerate(self._claims) if self._look(self._results.get(claim.id)).tint != "success"
        ]
        if failing and self.table.current_row not in failing:
            self.table.show_row(failing[0])
            self._describe()

    def _refresh(self) -> None:
        chosen, verified = self.current, self._verification.project
        self._claims = self._shell.document.project.properties
        # A result is never shown beside a claim that has been reworded since.
        unchanged = {claim.id for claim in set(verified.properties).intersection(self._claims)} if verified else ()
        results = self._verification.report.properties if self._verification.report else ()
        self._results = {result.id: result for result in results if result.id in unchanged}
        self.setCurrentWidget(self._content if self._claims else self._placeholder)
        self.table.set_row_count(len(self._claims))
        ids = [claim.id for claim in self._claims]
        self.table.show_row(ids.index(chosen[0].id) if chosen and chosen[0].id in ids else 0)
        self._describe()

    def _follow_selection(self) -> None:
        selected = {ref.id for ref in self._shell.document.selection if ref.kind == "property"}
        row = next((row for row, claim in enumerate(self._claims) if claim.id in selected), None)
        if row is not None and row != self.table.current_row:
            self.table.show_row(row)
            self._describe()

    def _go_to(self, row: int) -> None:
        self._describe()
        self._shell.document.select([Ref("property", self._claims[row].id)])
        self.come_forward()

    def _look(self, result: PropertyResult | None) -> Look:
        if result is None:
            return _UNCHECKED
        look = _LOOKS[result.status]
        if self._verification.stale:
            return Look(
                "Stale, held" if result.status == "holds" else f"Stale, was {result.status}", "history", "muted"
            )
        return Look(f"{look.title}, inexact", look.icon, look.tint) if _is_inexact(result) else look

    def _cell(self, row: int, column: int) -> Cell:
        claim = self._claims[row]
        look = self._look(self._results.get(claim.id))
        return Cell(claim.id, theme.icon(look.icon, look.tint), aside="" if look is _UNCHECKED else look.title.lower())

    def _describe(self) -> None:
        claim, result = self.current or (None, None)
        self._step_through.set_reason("" if result and result.traces else _why_no_path(result))
        self._plot(claim, result)
        for disturbance, offer in self.assume.items():
            offer.setVisible(bool(result and disturbance in result.culprits + result.disturbances))
        if claim is None:
            return
        look = self._look(result)
        self._icon.set_icon(look.icon, look.tint)
        self.heading.setText(look.title)
        self.claim.say(show_property(claim))
        self.sentence.say(result.message if result else "Press F5 to verify it.")
        self.words.say(_region_in_words(claim, result) if result else "")
        self.effort.say(_effort(result) if result else "")

    def _assume_away(self, disturbance: Disturbance) -> None:
        if self.current:
            document, claim = self._shell.document, assuming(self.current[0], disturbance)
            document.apply(f"Assume that {ABSENCES[disturbance]}", edits.put_property(document.project, claim))
            self._verification.start()

    def _plot(self, claim: Property | None, result: PropertyResult | None) -> None:
        if not (result and result.region and result.region.parameters and result.region.parts):
            result = None
        self._plot_place.setVisible(result is not None)
        self._plot_place.setEnabled(not self._verification.stale)
        self._plot_place.setToolTip("The project has changed. Press F5 to verify it again." * self._verification.stale)
        if result is self._plotted:
            return
        self._plotted = result
        self._point.drop()
        if self.region:
            self.region.hide()
            self.region.deleteLater()
            self.region = None
        if claim and result and result.region:
            from workbench.ui.results.region_view import RegionView

            start = result.traces[0].values_at(0) if result.traces else {}
            sample = {var.name: Fraction(v.data) for var, v in start.items() if var.scope == "shared" and v.is_number}
            tint, inside, outside = (
                ("success", f"{_WANTED[claim.kind]}. Click for a path.", f"Not {_WANTED[claim.kind].lower()}.")
                if claim.kind in _WANTED
                else ("error", "Violated. Click for a counterexample.", "The property holds.")
            )
            unknown = "Not known: the search was cut short."
            self.region = RegionView(result.region, sample, tint, inside, outside if result.exact else unknown)
            self.region.picked.connect(self._ask_at)
            layout = self._plot_place.layout()
            assert layout is not None
            layout.addWidget(self.region)

    def _open(self) -> None:
        if self.current and (result := self.current[1]):
            self._stepper.open(result.id, result.traces, result.graph, project=self._verification.project)

    def _ask_at(self, values: dict[str, Fraction]) -> None:
        project, result = self._verification.project, self._plotted
        assert project is not None and result is not None
        point = ", ".join(f"{name} = {show_number(value)}" for name, value in values.items())

        async def found() -> tuple[str, Project, Trace | None]:
            return result.id, project, await self._shell.verifier.counterexample_at(project, result.id, values)

        self._shell.show_message(f"Looking for a path with {point}…")
        self._point.ask(found)

    def _open_point(self, answer: tuple[str, Project, Trace | None]) -> None:
        title, project, trace = answer
        self._shell.show_message("")
        if trace is None:
            self._no_path("The search ended without one.")
        else:
            self._stepper.open(title, [trace], project=project)

    def _no_path(self, reason: str) -> None:
        self._shell.notify(f"No path was found for these values. {reason}", "warning", key="example")


def _is_inexact(result: PropertyResult) -> bool:
    """Whether the result has a region of parameters that may be incomplete.

    A counterexample settles a claim without parameters, however early the search stopped.
    """
    return not result.exact and result.region is not None and bool(result.region.parameters)


def _why_no_path(result: PropertyResult | None) -> str:
    if result is None:
        return "Verify a property first."
    return "The search found no path." if result.status == "unverified" else "It is proved that there is no such path."


def _region_in_words(claim: Property, result: PropertyResult) -> str:
    region = result.region
    if region is None or not region.parameters or not region.parts or region.text in result.message:
        return ""
    fate = _WANTED.get(claim.kind, "Violated")
    return f"{fate} {'exactly' if result.exact else 'at least'} for {region.text}"


def _effort(result: PropertyResult) -> str:
    explored = f"{counted(result.states, 'state')} explored, to depth {result.depth:,}." if result.states else ""
    solutions = f" {len(result.traces):,} paths." if len(result.traces) > 1 else ""
    cut = " The search was cut short, so other values may belong to the region too." if _is_inexact(result) else ""
    return f"{explored}{solutions}{cut}".strip()
