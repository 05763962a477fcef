"""The selected finding in full, with its example and its fixes."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from workbench.language.home_wording import HomeWording
from workbench.language.narration import show_binding
from workbench.language.plurals import first_few
from workbench.language.printing import show_value
from workbench.model import edits
from workbench.model.advice import advice_for, advice_for_undecided
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.sources import Source
from workbench.ui import theme
from workbench.ui.elements import rule_titles
from workbench.ui.latest_request import LatestRequest
from workbench.ui.results import wording
from workbench.ui.results.entry_dialog import show_manual_entry
from workbench.ui.results.wording import Look
from workbench.ui.shell import Shell
from workbench.ui.verification.entries import Entry
from workbench.ui.widgets.buttons import action_button, button, clear_layout, column, icon_button, row, set_reason
from workbench.ui.widgets.containers import bar, fill, scrolling
from workbench.ui.widgets.placeholder import IconLabel
from workbench.ui.widgets.text import ElidedLabel, Paragraph, tooltip, visible_spaces

if TYPE_CHECKING:
    from workbench.checks.fixes.trials import Fix

_BROWSING_PAUSE_S = 0.15
_MOST_PLACES = 4


class FindingDetail(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._icon = IconLabel("information")
        self.heading = ElidedLabel(role="heading")
        self._about = icon_button("help-circle-outline", "What does this mean?", self._show_manual_entry)
        self._about.hide()
        self._answer = button("Answer Unknowns", self._show_unknowns, "flat", "help-circle")
        self._answer.hide()
        self._held: Sequence[str] = ()
        self._bar = bar(self._icon, self.heading, self._answer, self._about, stretch=self.heading)
        self._buttons: list[tuple[QWidget, QAction, Collection[str]]] = []
        self._sources: list[Source] = []
        self._kind = ""  # Of the finding that is shown.
        self.sentence = Paragraph()
        self.advice = Paragraph()
        self.facts = Paragraph("muted")
        self._places = column(spacing=0)
        self.fix_status = Paragraph("muted")
        self._fix_rows = column(spacing=theme.TIGHT)
        self._fixes: LatestRequest[list[Fix]] = LatestRequest(
            shell,
            self._offer,
            lambda error: self.fix_status.say(f"No fix could be verified. {error.message}"),
            pause=_BROWSING_PAUSE_S,
        )
        self._fixing: tuple[Entry, Project] | None = None
        body = column(
            self.sentence,
            self._places,
            self._fix_rows,
            self.fix_status,
            self.advice,
            self.facts,
            None,
            margin=theme.GAP,
            spacing=5,
        )
        scroller = scrolling(body)
        fill(self, self._bar, scroller, stretch=scroller)

    def add_action(self, action: QAction, kinds: Collection[str]) -> None:
        """Adds a button that shows while the command applies to the finding. The menu says why it does not."""
        control = action_button(action, labelled=True)
        self._buttons.append((control, action, kinds))
        action.enabledChanged.connect(self._show_buttons)
        layout = self._bar.layout()
        assert isinstance(layout, QHBoxLayout)
        layout.insertWidget(layout.indexOf(self._about), control)
        self._show_buttons()

    def match_bar(self, other: QWidget) -> None:
        self._bar.setFixedHeight(other.sizeHint().height())

    def show_summary(self, look: Look, sentence: str, facts: str) -> None:
        self._say(look, sentence, facts)
        self._advise("", [])
        self._answer.hide()
        self._seek_fixes(None)

    def show_entry(self, entry: Entry, project: Project | None) -> None:
        """Shows an entry. `project` is the one that it was found in, or None if that is no longer the open one."""
        look = replace(wording.CATEGORY_LOOKS[entry.category], title=entry.title)
        self._say(
            look,
            HomeWording(self._shell.document.project.home).sentence(entry.message),
            "\n".join(_facts(entry, project or self._shell.document.project)),
            entry.finding.kind if entry.finding else "",
        )
        shown, finding = project or self._shell.document.project, entry.finding
        advice = advice_for_undecided(entry.reason) if entry.reason else ""
        if finding and entry.category != "info":
            advice = advice_for(finding.kind, shown.is_home, len({*finding.rules, *finding.elements}) == 1)
        self._advise(advice, _sources(entry, shown))
        self._held = entry.held
        self._answer.setVisible(shown.is_home and entry.reason == "unsupported" and bool(entry.held))
        fixable = finding is not None and finding.rules and entry.category != "info"
        # A home takes long to verify, and the trial of a fix first checks that its finding is still there.
        project = project or (shown if shown.is_home and entry.outdated else None)
        self._seek_fixes((entry, project) if project and fixable else None)

    def _say(self, look: Look, sentence: str, facts: str, kind: str = "") -> None:
        self._icon.set_icon(look.icon, look.tint)
        self.heading.setText(look.title)
        self.sentence.say(visible_spaces(sentence))
        self.facts.say(visible_spaces(facts))
        self._kind = kind
        self._about.setVisible(bool(kind))
        self._show_buttons()

    def _advise(self, advice: str, sources: list[Source]) -> None:
        self.advice.say(advice and f"What to do: {advice}")
        if sources == self._sources:
            return
        self._sources = sources
        layout = self._places.layout()
        assert layout is not None
        clear_layout(layout)
        for source in sources[:_MOST_PLACES]:
            place = f"{source.path}, line {source.line}"
            link = button(
                self.fontMetrics().elidedText(place, Qt.TextElideMode.ElideLeft, 360),
                self._show_yaml,
                "link",
                "code-braces",
            )
            link.setToolTip(tooltip("Show the YAML"))
            layout.addWidget(row(link, None))

    def _show_manual_entry(self) -> None:
        show_manual_entry(self._shell.window, self.heading.text(), self._kind)

    def _show_yaml(self) -> None:
        self._shell.document.select(Ref("rule", source.rule) for source in self._sources)
        self._shell.actions["home.yaml"].trigger()

    def _show_unknowns(self) -> None:
        self._shell.document.select(Ref("rule", rule) for rule in self._held)
        self._shell.actions["home.unknowns"].trigger()

    def _show_buttons(self) -> None:
        for control, action, kinds in self._buttons:
            control.setVisible(self._kind in kinds and action.isEnabled())

    def _seek_fixes(self, wanted: tuple[Entry, Project] | None) -> None:
        if wanted == self._fixing:
            return
        self._fixing = wanted
        self._offer([])
        if wanted is None:
            self._fixes.drop()
            return
        finding, project = wanted[0].finding, wanted[1]
        assert finding is not None
        self.fix_status.say("Looking for fixes…")
        self._fixes.ask(lambda: self._shell.verifier.fixes(project, finding))

    def _offer(self, fixes: "list[Fix]") -> None:
        self.fix_status.say("")
        layout = self._fix_rows.layout()
        assert isinstance(layout, QVBoxLayout)
        for old in self._fix_rows.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
            old.hide()
            old.deleteLater()
        for fix in fixes:
            apply = button("Apply fix", partial(self._apply, fix), "link", "auto-fix")
            apply.setAccessibleName(f"Apply fix: {fix.title}")
            title, side_effects = Paragraph(), Paragraph("muted", 600)
            line = QWidget()
            across = QHBoxLayout(line)
            across.setContentsMargins(0, 0, 0, 0)
            across.addWidget(apply, 0, Qt.AlignmentFlag.AlignTop)
            across.addWidget(column(title, side_effects, spacing=1, margin=2), 1)
            obstacle = _obstacle_to_saving(fix)
            set_reason(apply, obstacle)
            side_effects.say(" ".join((obstacle, *fix.side_effects)).strip())
            title.say(fix.title)
            layout.addWidget(line)

    def _apply(self, fix: "Fix") -> None:
        document = self._shell.document
        document.apply(fix.title, replace(fix.project, layout=document.project.layout))
        if fix.rule:
            document.reveal([Ref("rule", fix.rule)])
        then = "Save Back writes it into the home" if fix.project.link else "Press F5 for a new verdict"
        self._shell.show_message(f"The fix is applied. {then}, and Ctrl+Z takes it back.")


def _obstacle_to_saving(fix: "Fix") -> str:
    """Why the fix cannot be written into its home, as one inside a blueprint cannot. Empty if it can."""
    if not (fix.project.is_home and fix.rule):
        return ""
    from workbench.formats.home_assistant.showing import standalone_text

    source = next((each for each in fix.project.sources if each.rule == fix.rule), None)
    try:
        standalone_text(edits.rule_of(fix.project, fix.rule), source)
    except ProblemsError as error:
        return f"Make this change yourself: {error.problems[0].message}."
    return ""


def _sources(entry: Entry, project: Project) -> list[Source]:
    sources = {source.rule: source for source in project.sources if source.path}
    return [sources[ref.id] for ref in entry.refs if ref.kind == "rule" and ref.id in sources]


def _facts(entry: Entry, project: Project) -> list[str]:
    def rules(ids: Sequence[str]) -> str:
        return first_few(list(map(rule_titles(project), ids)))

    finding = entry.finding
    if finding is None:
        return [f"Withholds: {rules(entry.held)}"] if entry.held else []
    facts = []
    if entry.outdated:
        facts.append("Found by the last Verify. Only another Verify can tell whether it is still so.")
    if finding.accepted:
        facts.append(f"Accepted, so it does not block: {finding.accepted}")
    elif finding.known:
        facts.append("Known: the baseline has it." + (" It blocks all the same." if finding.blocks else ""))
    values = list(dict.fromkeys(map(show_value, finding.values)))
    if entry.variable or values:
        written = f"   {'Values' if len(values) > 1 else 'Value'}: {' / '.join(values)}"
        facts.append(f"Variable: {entry.variable}" * bool(entry.variable) + written * bool(values))
    if finding.example and finding.example.start:
        facts.append("Example: " + first_few([show_binding(*each) for each in finding.example.start]))
    if finding.folded:
        facts.append("Rules: " + rules(finding.rules))
    facts += (each.explanation for each in finding.parts[1:])
    if finding.implicated and finding.blocks:
        facts.append("Also withholds: " + rules(finding.implicated))
    return [fact.strip() for fact in facts]
