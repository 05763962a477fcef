from tests.gate.samples import project, rule
from tests.ui.gate.driving import click_cell, panel, standings


def test_the_audit_adds_a_suggested_property_with_one_click(shell, document, user):
    document.load(project(*(rule(name, f"den.{name} == true", f"{name}.on := true") for name in ("heater", "cooler"))))
    coverage = panel(shell, user, "gate.audit", "coverage")
    assert {"Unchecked", "Approximated", "Modelled"} == set(standings(coverage.list))
    click_cell(user, coverage.suggested, 0)
    user.settle()
    assert [each.kind for each in document.project.properties] == ["never"] and not coverage.suggested.rows


def test_behind_another_tab_it_audits_nothing_until_it_comes_forward(shell, document, user):
    coverage = panel(shell, user, "gate.audit", "coverage")
    shell.show_dock("findings")
    user.settle()
    document.load(project(rule("heater", "den.cold == true", "heater.on := true")))
    user.settle()
    assert not coverage.list.rows
    assert panel(shell, user, "gate.audit", "coverage").list.rows
