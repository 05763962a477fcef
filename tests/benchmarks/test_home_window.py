"""A home of 400 automations in the window: opening it, its overview, the focus, and the diff of a save."""

# ruff: noqa: F401, F811
import itertools

import pytest
from msgspec.structs import replace

from tests.benchmarks.test_automations import ROOM
from tests.benchmarks.test_window import run_until, shell, timed
from tests.split_home import write_home
from tests.ui.conftest import document, features, loop, open_window
from workbench.gate.homes.saving import draft_save
from workbench.gate.homes.store import FolderStore
from workbench.model import edits
from workbench.model.refs import Ref
from workbench.ui.canvas.group_tiles import GroupTiles
from workbench.ui.files.session import FileSession
from workbench.ui.results import results_of


@pytest.fixture
def folder(tmp_path):
    rooms = {f"rooms/room_{room}.yaml": ROOM.replace("N", str(room)) for room in range(1, 81)}
    return write_home(tmp_path, {"configuration.yaml": "automation: !include_dir_merge_list rooms\n", **rooms})


@pytest.fixture
def tiles(shell, folder):
    shell.change_settings(replace(shell.settings, check_while_editing=False))
    shell.run(shell.service(FileSession).open([folder]))
    run_until(lambda: not shell.tasks)
    return shell.window.findChild(GroupTiles)


def test_open_until_the_overview_is_drawn(benchmark, shell, folder):
    shell.change_settings(replace(shell.settings, check_while_editing=False))
    timed(benchmark, shell, lambda: shell.run(shell.service(FileSession).open([folder])), rounds=1)
    assert len(shell.document.project.rules) == 400 and shell.window.findChild(GroupTiles).lines


def test_open_until_the_findings_are_marked(benchmark, shell, folder):
    timed(benchmark, shell, lambda: shell.run(shell.service(FileSession).open([folder])), rounds=1)
    assert results_of(shell).verification.shown


def test_a_frame_of_scrolling_the_overview(benchmark, tiles):
    places = itertools.cycle(range(0, tiles.verticalScrollBar().maximum(), 40))

    def frame():
        tiles.verticalScrollBar().setValue(next(places))
        tiles.viewport().repaint()

    benchmark.pedantic(frame, rounds=60)


def test_focus_on_an_automation(benchmark, shell, tiles):
    rules = iter(shell.document.project.rules)
    timed(benchmark, shell, lambda: shell.document.reveal([Ref("rule", next(rules).id)]), rounds=10)


def test_edit_until_the_marks_follow(benchmark, shell, tiles):
    document, rules = shell.document, iter(shell.document.project.rules)
    shell.change_settings(replace(shell.settings, check_while_editing=True))
    run_until(lambda: not shell.tasks)

    def edit():
        document.apply("Edit", edits.put_rule(document.project, replace(next(rules), mode="queued")))

    timed(benchmark, shell, edit, rounds=1)


def test_the_diff_of_a_save(benchmark, shell, tiles, folder):
    project = shell.document.project
    project = edits.put_rule(project, replace(project.rules[0], mode="restart"))
    assert benchmark.pedantic(lambda: draft_save(FolderStore(folder), project), rounds=3).changes
