"""Shows rules as the YAML of their files."""

from collections.abc import Collection

from PySide6.QtWidgets import QWidget

from workbench.formats.home_assistant.showing import excerpt
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.ui.widgets.code_view import CodeView
from workbench.ui.widgets.dialogs import show_view


def show_yaml(parent: QWidget, project: Project, rules: Collection[str]) -> None:
    sources = {source.rule: source for source in project.sources}
    excerpts = []
    for rule in (each for each in project.authored if each.id in rules):
        source = sources.get(rule.id)
        try:
            first, lines = excerpt(rule, source)
        except ProblemsError as error:
            first, lines = 0, [f"# {error.problems[0].message}"]
        standing = "" if first else " (edited)" if source and source.text else ""
        excerpts.append((f"{source.path if source else 'Not in a file yet'}{standing}", first, lines))
    view = CodeView("YAML")
    view.show_excerpts(excerpts)
    show_view(parent, "YAML", view, 820, 560)
