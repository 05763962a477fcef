"""The Verify button, its progress and the verdict, for the toolbar."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QProgressBar, QSizePolicy

from workbench.model.report import Progress
from workbench.ui import theme
from workbench.ui.results import wording
from workbench.ui.results.wording import Look
from workbench.ui.shell import Shell
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets.buttons import action_button, button, column
from workbench.ui.widgets.text import ElidedLabel, tooltip

_PROGRESS_WIDTH = 250
_PROGRESS_STEPS = 1000
_NARROWEST_BADGE = 120


class VerdictBadge(QAbstractButton):
    """Shows the verdict. Filled while the verdict is current, and a grey outline when there is none that holds."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Verdict")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._look = Look("", "help-circle", "muted")

    def set_look(self, look: Look, explanation: str) -> None:
        self._look = look
        self.setText(look.title)
        self.setToolTip(tooltip(f"{look.title}. {explanation}"))
        self.setAccessibleDescription(f"{look.title}. {explanation}")

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(metrics.horizontalAdvance(self.text()) + theme.ICON + 2 * theme.PAD + 4, metrics.height() + 12)

    def minimumSizeHint(self) -> QSize:
        """Lets a long verdict be cut before the buttons beside it are."""
        return self.sizeHint().boundedTo(QSize(_NARROWEST_BADGE, self.sizeHint().height()))

    def paintEvent(self, event: QPaintEvent) -> None:
        look = self._look
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if look.tint == "muted":
                painter.setPen(QPen(theme.color("outline"), 1, Qt.PenStyle.DashLine))
            else:
                painter.setPen(theme.color(look.tint))
                painter.setBrush(theme.color(f"{look.tint}_soft"))
            if self.hasFocus():
                painter.setPen(theme.color("text"))
            radius = self.height() / 2 - 1
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius)
            place = QRect(theme.GAP, (self.height() - theme.ICON) // 2, theme.ICON, theme.ICON)
            theme.icon(look.icon, look.tint).paint(painter, place)
            painter.setPen(theme.color(look.tint))
            area = self.rect().adjusted(place.right() + 7, 0, -theme.TIGHT, 0)
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


class VerifyControls:
    def __init__(self, shell: Shell, verification: Verification) -> None:
        self._shell, self._verification = shell, verification
        self._verify = shell.actions.add(
            "verify.run",
            "Verify",
            self._start,
            menu="Verify",
            group=0,
            keys="F5",
            icon="play",
            tip="Look for conflicts and check every property.",
        )
        self._cancel = shell.actions.add(
            "verify.cancel", "Cancel Verify", verification.cancel, menu="Verify", group=0, keys="Shift+F5", icon="stop"
        )
        self._cancel.setIconText("Cancel")
        self.badge = VerdictBadge()
        self.badge.clicked.connect(lambda: shell.show_dock("findings", focus=True))
        self.progress_text = ElidedLabel(role="muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress of Verify")
        self._progress = column(None, self.progress_text, self._bar, None, spacing=1)
        self._progress.setFixedWidth(_PROGRESS_WIDTH)
        self._cancel_button = action_button(self._cancel, labelled=True)
        self._button = button("Verify", self._verify.trigger, "primary", "play")
        self._button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._button.setToolTip(tooltip(f"Verify ({self._verify.keys})"))
        self.statistics = ElidedLabel()
        for widget, order in ((self._progress, 70), (self._cancel_button, 71), (self.badge, 80), (self._button, 100)):
            shell.add_to_toolbar(widget, order)
        shell.add_to_status_bar(self.statistics)
        verification.changed.connect(self._refresh)
        verification.progressed.connect(self._show_progress)
        self._refresh()

    def _start(self) -> None:
        # A field that is being typed in commits when it loses the focus, and the verdict must include it.
        if focused := self._shell.window.focusWidget():
            focused.clearFocus()
            focused.setFocus()
        self._verification.start()

    def _refresh(self) -> None:
        verification = self._verification
        running, verdict = verification.running, verification.verdict
        if running and self._progress.isHidden():
            self._show_progress(Progress("Verifying…"))
        if running:
            self.badge.hide()  # First, so that it and the progress never ask for room together.
        self._progress.setVisible(running)
        self._cancel_button.setVisible(running)
        self.badge.setVisible(not running)
        self._cancel.set_reason("" if running else "Verify is not running.")
        self.statistics.setText(wording.statistics(verdict.report) if verdict and not verification.stale else "")
        if verdict is None:
            self.badge.set_look(Look("Not verified yet", "circle-outline", "muted"), "Press F5 to verify.")
            return
        look = wording.VERDICTS[verdict.report.status]
        if verification.stale:
            explanation = f"The project has changed since the verdict “{look.title}”. Press F5 to verify it again."
            self.badge.set_look(Look("Stale: verify again", "history", "muted"), explanation)
        else:
            title = " · ".join(filter(None, (look.title, wording.tally(verdict))))
            self.badge.set_look(Look(title, look.icon, look.tint), wording.meaning(verdict))

    def _show_progress(self, progress: Progress) -> None:
        self.progress_text.setText(progress.text)
        self.progress_text.setToolTip(tooltip(progress.text))
        self._bar.setMaximum(_PROGRESS_STEPS if progress.total else 0)
        self._bar.setValue(progress.done * _PROGRESS_STEPS // max(progress.total, 1))
