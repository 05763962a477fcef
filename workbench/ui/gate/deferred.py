"""The gate's dialogs, panels and commands. Each is imported when it is first used, to keep start-up short."""

from PySide6.QtWidgets import QWidget

from workbench.ui.shell import Shell


async def export(shell: Shell) -> None:
    from workbench.ui.gate import export_dialog

    await export_dialog.export(shell)


async def dry_run(shell: Shell) -> None:
    from workbench.ui.gate import dry_run_dialog

    await dry_run_dialog.dry_run(shell)


async def save_report(shell: Shell) -> None:
    from workbench.ui.gate import commands

    await commands.save_report(shell)


async def take_baseline(shell: Shell) -> None:
    from workbench.ui.gate import commands

    await commands.take_baseline(shell)


async def recheck(shell: Shell) -> None:
    from workbench.ui.gate import commands

    await commands.recheck(shell)


async def self_test(shell: Shell) -> None:
    from workbench.ui.gate import commands

    await commands.self_test(shell)


def baseline_panel(shell: Shell) -> QWidget:
    from workbench.ui.gate.baseline_panel import BaselinePanel

    return BaselinePanel(shell)


def coverage_panel(shell: Shell) -> QWidget:
    from workbench.ui.gate.coverage_panel import CoveragePanel

    return CoveragePanel(shell)


def history_panel(shell: Shell) -> QWidget:
    from workbench.ui.gate.history_panel import HistoryPanel

    return HistoryPanel(shell)
