"""Our timelines happen in the real engine, and it loads our exports."""

import asyncio
from pathlib import Path
from random import Random

from tests.automations import DRAWN, REPORTS
from tests.checks.pitfalls.test_pitfalls import CASES
from tests.home_assistant.playing import changes_in, history, imported, job_of
from tests.oracles import automations as oracle
from workbench.checks.pitfalls import Pitfalls
from workbench.checks.verifier import Verifier
from workbench.formats import registry
from workbench.ir.lower.expansion import expanded

# Their timelines need what the stand-in devices cannot do, or a length that only the timeline chooses.
UNPLAYABLE = ("button", "restart in a wait of unknown length")


def timeline(project, finding, pool):
    return asyncio.run(Verifier(pool).example(project, finding))


def pitfall_in(text, pool, folder):
    project = imported(text, folder)
    pitfalls = Pitfalls(project, expanded(project), pool)
    asyncio.run(pitfalls.run(60))
    return timeline(project, pitfalls.report().findings[0], pool)


def with_helpers(text):
    return ("" if "automation:" in text else "automation:\n") + text + "input_boolean: {cinema: {}}\n"


def test_the_pitfalls_happen(in_home_assistant, pool, tmp_path):
    texts = {name: with_helpers(faulty) for name, (_, faulty, *_) in CASES.items() if name not in UNPLAYABLE}
    traces = {name: pitfall_in(text, pool, tmp_path) for name, text in texts.items()}
    jobs = {name: job_of(texts[name], trace, longer=0.5) for name, trace in traces.items()}
    ours, theirs = {}, {}
    for (name, job), result in zip(jobs.items(), in_home_assistant(list(jobs.values())), strict=True):
        watched = {entity: state for entity, state in job["start"].items() if not entity.startswith("timer.")}
        ours[name], theirs[name] = history(changes_in(traces[name]), watched), history(result["changes"], watched)
    assert ours == theirs


def test_loops_and_stale_writes_happen(in_home_assistant, pool, tmp_path):
    texts = [each.with_name(each.name.replace(".fixed", "")).read_text() for each in REPORTS.glob("*.fixed.yaml")]
    cases = [
        (text, finding, timeline(project, finding, pool))
        for text, project in ((text, imported(text, tmp_path)) for text in texts)
        for finding in asyncio.run(Verifier(pool).check(project)).findings
        if finding.kind in ("stale_override", "loop") and finding.certain
    ]
    jobs = [job_of(text, trace, 3000 if finding.kind == "loop" else 0.5) for text, finding, trace in cases]
    assert {finding.kind for _, finding, _ in cases} == {"stale_override", "loop"}
    for (_, finding, trace), result in zip(cases, in_home_assistant(jobs), strict=True):
        if finding.kind == "loop":
            assert len(result["changes"]) >= 40, finding.message
        else:
            entity, end = finding.variable.owner, float(trace.steps[-1].time)
            late = [state for moment, name, state in result["changes"] if name == entity and moment > end - 0.01]
            assert finding.values[0].data in (late or [result["end"][entity]]), finding.message


def test_it_loads_our_exports(in_home_assistant):
    projects = [DRAWN, *(oracle.random_project(Random(seed), rich=False) for seed in range(20))]
    texts = [registry.render(project, Path("out.yaml"))[Path("out.yaml")] for project in projects]
    assert in_home_assistant([{"texts": texts}]) == [[[]] * len(texts)]
