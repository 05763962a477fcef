"""Puts the gate's commands and panels into the window. What they need is imported when one is first used."""

from functools import partial

from workbench.ui.dock_space import DockSpace
from workbench.ui.gate import deferred
from workbench.ui.gate.accepting import Accepting
from workbench.ui.shell import Shell
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets.buttons import action_button
from workbench.ui.widgets.containers import LazyPanel

_PANELS = {
    "baseline": ("Baseline", deferred.baseline_panel),
    "coverage": ("Coverage", deferred.coverage_panel),
    "history": ("History", deferred.history_panel),
}


class GateFeature:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._used = False
        self.panels = {name: LazyPanel(partial(target, shell)) for name, (_, target) in _PANELS.items()}
        self.accepting = Accepting(shell)
        add = shell.actions.add
        export = add(
            "gate.export",
            "Export…",
            partial(deferred.export, shell),
            menu="File",
            group=40,
            keys="Ctrl+E",
            icon="export",
            tip="Verify, and write the rules that are admitted",
        )
        export.setIconText("Export")
        shell.add_to_toolbar(action_button(export, labelled=True), 90)
        add("gate.report", "Save Report…", partial(deferred.save_report, shell), menu="File", group=40)
        add("gate.baseline", "Take Baseline", partial(deferred.take_baseline, shell), menu="Verify", group=30)
        add("gate.diff", "Compare with Baseline", lambda: self.show("baseline"), menu="Verify", group=30)
        add("gate.dry_run", "Dry Run…", partial(deferred.dry_run, shell), menu="Verify", group=40)
        add("gate.audit", "Audit Coverage", lambda: self.show("coverage"), menu="Verify", group=40)
        for name, title, target, menu in (
            ("recheck", "Check an Export Against Its Receipt…", deferred.recheck, "Tools"),
            ("health", "Run Self-Test", deferred.self_test, "Help"),
        ):
            add(f"gate.{name}", title, partial(target, shell), menu=menu, needs_project=False)
        for name, (title, _) in _PANELS.items():
            shell.add_dock(name, title, self.panels[name], shown=False, on_front=self.panels[name].set_in_front)
        shell.service(Verification).finished.connect(self.recorded)
        shell.gate_used.connect(self.recorded)
        shell.closing.connect(lambda: self._used and shell.gate.flush())

    def show(self, name: str) -> None:
        self._shell.show_dock(name, focus=True)
        self._shell.service(DockSpace).make(name, 0.33)

    def recorded(self) -> None:
        """Lists the new runs after the gate has been used, and says if its history is in trouble."""

        async def catch_up() -> None:
            for warning in await self._shell.gate.flushed():
                self._shell.notify(f"{warning} Verdicts do not depend on it.", "warning", key="history")
            if self.panels["history"].in_front:
                self.panels["history"].content.refresh()

        self._used = True
        self._shell.run(catch_up())


def install(shell: Shell) -> None:
    shell.provide(GateFeature(shell))
