from tests.cli.test_contributing import example
from workbench.model.project import Project
from workbench.model.rules import Rule


def test_the_example_of_a_panel_follows_the_document(open_window):
    shell = open_window(example("Add a panel").install)
    shell.document.load(Project(rules=(Rule("a"), Rule("b"))))
    shell.actions["view.count"].trigger()
    dock = shell.window.docks["count"]
    assert dock.isVisible() and dock.widget().text() == "Rules: 2"
