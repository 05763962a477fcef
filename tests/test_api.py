import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gate.samples import CLASH, CLEAN, SHUT, exported_ids, project, saved
from workbench import api
from workbench.model.project import Settings


def test_the_examples_in_the_manual_run(request, tmp_path, monkeypatch):
    manual = (request.config.rootpath / "docs" / "api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    saved(CLASH, tmp_path / "rules.json")
    saved(project(CLEAN.rules[1]), tmp_path / "batch.json")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, names)
    assert exported_ids(tmp_path / "deploy.json") == ["lamp"]
    assert api.verify("team.workbench.json").status == "clean"
    assert all(f"`{name}" in manual and getattr(api, name) for name in api.__all__ if "_async" not in name)


def test_bad_input_is_a_verdict_for_verify_and_an_error_for_the_rest(tmp_path):
    assert api.verify(tmp_path / "missing.json").status == "unverified"
    assert api.verify(CLEAN, policy=tmp_path / "missing.workbench.json").status == "unverified"
    for call in (
        lambda: api.read(tmp_path / "missing.json"),
        lambda: api.export(CLASH, tmp_path / "out.json"),
        lambda: api.save(CLASH, tmp_path / "out.json"),
        lambda: api.apply(api.dry_run(CLEAN, project(SHUT))),
    ):
        with pytest.raises(api.ProblemsError):
            call()
    assert not list(tmp_path.iterdir())


def test_threads_and_event_loops_may_call_at_once():
    async def both():
        return await asyncio.gather(api.verify_async(CLASH), api.verify_async(CLEAN))

    with ThreadPoolExecutor(4) as threads:
        runs = list(threads.map(lambda each: api.verify(each, cache=False), [CLASH, CLEAN] * 4))
    assert [each.status for each in runs + asyncio.run(both())] == ["conflicts", "clean"] * 5
    assert len(api.history().entries()) == 10


def test_trouble_with_the_history_is_a_warning(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WORKBENCH_DATA_DIR", str(tmp_path / "file" / "below"))
    with pytest.warns(UserWarning, match="history"):
        assert api.verify(CLASH).status == "conflicts"


def test_a_project_finds_its_checks_wherever_it_is_used_or_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("site", "out"):
        (tmp_path / folder).mkdir()
    (tmp_path / "site" / "own.maude").write_text(
        "fmod OWN is including CHECKS . eq check(rule(I:String, W:Expr, A:Actions, F:Facts)) = fine . endfm"
    )
    path = saved(project(SHUT, settings=Settings(checks_file="own.maude")), tmp_path / "site" / "p.workbench.json")
    for content in (api.read(path), api.baseline(api.verify(path))):
        assert api.verify(content).status == "clean"
    api.save(content, "out/saved.workbench.json")
    api.export(path, "out/exported.workbench.json")
    for name in ("out/saved.workbench.json", "out/exported.workbench.json"):
        assert api.verify(name).status == "clean" and '"../site/own.maude"' in (tmp_path / name).read_text()
