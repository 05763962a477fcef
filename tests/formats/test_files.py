import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.formats.reading import SAMPLES, assert_lines, imported, problems_of, sample
from workbench.formats import files, registry
from workbench.model.refs import Ref


def test_a_save_keeps_the_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    files.save_text(link, "new")
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o640)


def test_a_full_disk_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("old")
    flushed = []

    def room_for_one(descriptor):
        if flushed:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        flushed.append(descriptor)

    monkeypatch.setattr(os, "fsync", room_for_one)
    assert_lines(problems_of(files.save_all, {first: "new", second: "new"}), ("second", "No space left"))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("first", "old")]


def test_a_save_that_cannot_start_says_why(tmp_path):
    assert_lines(problems_of(files.save_text, tmp_path / "missing" / "a", ""), ("cannot be saved", "No such file"))
    assert_lines(problems_of(files.save_text, tmp_path, ""), ("not a file",))


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    assert_lines(problems_of(registry.read, [tmp_path / "huge.json"]), ("huge.json", "64 MiB"))


@pytest.mark.parametrize(
    ("encoding", "place"), [("cp1252", "a.mmd, line 2"), ("utf-16", "a.mmd"), ("utf-16-le", "a.mmd")]
)
def test_another_encoding_is_named(tmp_path, encoding, place):
    (tmp_path / "a.mmd").write_text("stateDiagram\nTür", encoding)
    assert_lines(problems_of(registry.read, [tmp_path / "a.mmd"]), (place, "UTF-8"))


@pytest.mark.parametrize("name", ["version-1.workbench.json", "player.mmd", "lock.scxml", "kettle.imi"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_byte_order_mark_line_ends_and_capitals_change_nothing(tmp_path, name, line_end):
    stem, dot, extension = name.partition(".")
    path = tmp_path / (stem + dot + extension.upper())
    path.write_text((SAMPLES / name).read_text("utf-8"), "utf-8-sig", newline=line_end)
    project, clean = registry.read([path]).project, sample(name).project
    assert (project.rules, project.machines, project.variables) == (clean.rules, clean.machines, clean.variables)


def test_files_that_cannot_be_read_are_named(tmp_path):
    (tmp_path / "a.txt").touch()
    assert_lines(problems_of(registry.read, [tmp_path / "none.json"]), ("none.json", "no such file"))
    assert_lines(problems_of(registry.read, [tmp_path / "a.txt"]), ("a.txt", ".scxml"))
    assert_lines(
        problems_of(registry.read, [SAMPLES / "kettle.imi", SAMPLES / "lock.scxml"]), ("lock.scxml", "together")
    )


def test_a_renamed_project_is_still_a_project(tmp_path):
    copy = imported(tmp_path / "home.workbench (1).json", '{"workbench": 1, "name": "Home"}')
    assert (copy.format, copy.project.name) == ("project_file", "Home")


@pytest.mark.parametrize(
    ("name", "ref", "written"),
    [
        ("version-1.workbench.json", Ref("transition", "t2", "m"), '"id": "t2"'),
        ("version-1.workbench.json", Ref("property", "q"), '"id": "q"'),
        ("player.mmd", Ref("state", "check", "player"), "<<choice>>"),
        ("lock.scxml", Ref("state", "siren", "lock"), 'id="siren"'),
        ("kettle.imi", Ref("state", "gone", "user"), "loc gone"),
        ("kettle.imi", Ref("property", "kettle"), "AGnot"),
    ],
)
def test_an_element_has_its_file_and_line(name, ref, written):
    place = registry.places(sample(name))[ref]
    assert written in place.path.read_text("utf-8").split("\n")[place.line - 1]


def test_of_two_saves_over_one_text_only_one_succeeds(tmp_path, monkeypatch):
    path = tmp_path / "rules.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", lambda _: time.sleep(0.1))
    with ThreadPoolExecutor(2) as threads:
        saves = {text: threads.submit(files.save_all, {path: text}, {path: "old"}) for text in ("one", "two")}
    assert [text for text, save in saves.items() if not save.exception()] == [path.read_text()]
    assert os.listdir(tmp_path) == ["rules.json"]


def test_a_save_clears_away_what_a_killed_one_left(tmp_path):
    killed = "import os, pathlib, workbench.formats.files as f; os.fsync = lambda _: os._exit(9); "
    subprocess.run([sys.executable, "-c", killed + f"f.save_text(pathlib.Path({str(tmp_path / 'a')!r}), 'x')"])
    assert any(name.endswith(".saving") for name in os.listdir(tmp_path))
    files.save_all({tmp_path / "b": "text"})
    assert os.listdir(tmp_path) == ["b"]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="Only root can give a file away.")
def test_a_save_as_root_keeps_the_owner(tmp_path):
    path = tmp_path / "rules.json"
    path.write_text("old")
    os.chown(path, 1234, 5678)
    files.save_all({path: "new"})
    assert (path.stat().st_uid, path.stat().st_gid, path.read_text()) == (1234, 5678, "new")
