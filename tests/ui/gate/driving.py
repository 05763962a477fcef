"""Opens and reads the gate's panels."""

from PySide6.QtCore import Qt

from workbench.ui import gate


def panel(shell, user, action, name):
    shell.actions[action].trigger()
    user.settle()
    return shell.service(gate.GateFeature).panels[name].content


def standings(rows):
    return [each.standing for each in rows.rows]


def click_cell(user, table, row, column=0, modifiers=Qt.KeyboardModifier.NoModifier):
    user.click(table, table.visualRect(table.model().index(row, column)).center(), modifiers)
