"""Puts the result panels into the window."""

from workbench.ui.dock_space import DockSpace
from workbench.ui.results import properties_panel, stepper
from workbench.ui.results.findings_panel import FindingsPanel
from workbench.ui.results.verify_controls import VerifyControls
from workbench.ui.shell import Shell
from workbench.ui.verification.runs import Verification


class Results:
    """The panels that show findings, properties and paths."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._room = shell.provide(DockSpace(shell))
        self.verification = shell.provide(Verification(shell))
        self.controls = VerifyControls(shell, self.verification)
        self.stepper = stepper.Stepper(shell)
        self.simulator = self.stepper.simulator
        self.findings = FindingsPanel(shell, self.verification, self.stepper)
        self.properties = properties_panel.PropertiesPanel(shell, self.verification, self.stepper)
        shell.add_dock("findings", "Findings", self.findings, keys="Ctrl+4")
        shell.add_dock(
            properties_panel.DOCK, "Properties", self.properties, keys="Ctrl+5", on_front=self.properties.set_in_front
        )
        shell.add_dock(stepper.DOCK, "Path", self.stepper, "right", keys="Ctrl+6", on_front=self.stepper.set_in_front)
        self.verification.finished.connect(self._present)

    def _present(self) -> None:
        """Bring forward the panel that has the news."""
        report = self.verification.report
        assert report is not None
        about_properties = all(each.kind == "property_violated" or not each.blocks for each in report.findings)
        decided = all(entry.subject and entry.subject.kind == "property" for entry in report.unverified)
        if report.properties and about_properties and decided:
            self.properties.show_worst()
            self.properties.come_forward()
        else:
            self._shell.show_dock("findings")
            if self.findings.list.rows:
                self._room.make("findings", 0.37)


def install(shell: Shell) -> None:
    shell.provide(Results(shell))


def results_of(shell: Shell) -> Results:
    return shell.service(Results)
