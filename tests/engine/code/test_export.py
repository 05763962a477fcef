"""Controllers as a user exports them: through the gate, with tests and a receipt."""

import asyncio
import runpy
import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.engine.code.test_against_the_model import compiled_and_run
from tests.language.strategies import HOSTILE
from tests.sketch import machine, project, rule, state, variable
from workbench.engine.code.export import write_code
from workbench.gate.export import plan_export, write_export
from workbench.gate.recheck import recheck
from workbench.language.parsing import parse_triggers
from workbench.model.expressions import TRUE, Compare, constant, shared
from workbench.model.machine_extraction import only_machine
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.model.steps import Invoke, Write
from workbench.workers.code import WriteCode

CHARGER = machine(
    "charger",
    *("* -> Idle", "*On -> Checking", "Idle -> On: plug", "Checking -> Charging: after settle / raise started"),
    *("Charging -> Paused: pause", "Paused -> Charging: resume", "On -> Idle: unplug", "Hot -> Idle: unplug"),
    *("On -> Hot: at once [temp > 70.5] / trips := 1", "Hot -> h: at once [temp < 60]"),
    states=[
        *(state("On"), state("Checking", parent="On"), state("Paused", parent="On"), state("h", "history", "On")),
        state("Charging", parent="On", entry="relay := true", exit="relay := false"),
    ],
)
WHOLE = project(
    *(variable("temp", "number", 20, -40, 150), variable("relay", "boolean", "false"), variable("trips", "integer", 0)),
    variable("settle", "parameter", 2),
    CHARGER,
    machine("meter", "* -> Off", "Off -> Counting: started", "Counting -> Off: at once [not relay]"),
    rule("fan", "true", "invoke fan.spin; wait 30s; invoke fan.rest", on=parse_triggers("relay changes to false")),
    "charger is Hot leads to not relay within 0",
)


def exported(gate, target, sketch=WHOLE, **options):
    async def export():
        plan = await plan_export(gate, sketch, target, **options)
        assert (plan.refusals, plan.untested) == ((), ())
        write_export(gate, plan)
        assert (await recheck(gate, target)).holds
        return plan

    return asyncio.run(export())


def test_python_runs_and_comes_with_tests(gate, tmp_path):
    exported(gate, tmp_path / "charger.py", tests=True)
    assert subprocess.run([sys.executable, "-S", "test_charger.py"], cwd=tmp_path).returncode == 0
    module, outputs = runpy.run_path(str(tmp_path / "charger.py")), []
    controller = module["Controller"](100.0, outputs.append)
    assert controller.send("plug") and not controller.send("resume") and controller.next_deadline() == 102
    controller.advance(103.5)
    assert controller.values.relay and ("meter", "Counting") in controller.active_states()
    controller.set_temp(70.6)
    controller.advance(200)
    assert not controller.values.relay and outputs == ["fan.spin", "fan.rest"]
    for wrong in (151, float("nan")):
        with pytest.raises(ValueError):
            controller.set_temp(wrong)


def test_c_compiles_and_its_tests_notice_an_edit(gate, tmp_path):
    exported(gate, tmp_path / "charger.c", tests=True)
    assert compiled_and_run(tmp_path, "charger.c", "test_charger.c").returncode == 0
    source = tmp_path / "charger.c"
    source.write_text(source.read_text().replace("v->relay = true", "v->relay = false"))
    assert compiled_and_run(tmp_path, "charger.c", "test_charger.c").returncode == 1
    assert not asyncio.run(recheck(gate, source)).holds


@pytest.mark.parametrize("name", ["one.py", "one.scxml", "one.mmd"])
def test_one_machine_alone(gate, tmp_path, name):
    plan = exported(gate, tmp_path / name, machine="charger")
    assert set(plan.left_out) == {'machine "meter"', 'property "p0"', 'rule "fan"'}


def test_scxml_with_inputs_runs_in_qt_as_in_the_model(qapp, gate, tmp_path):
    pytest.importorskip("PySide6.QtScxml", reason="QtScxml comes with the extra `ci`.")
    from tests.oracles.qt_scxml import Follower, in_qt

    exported(gate, tmp_path / "m.scxml", sketch=replace(WHOLE, machines=(_instant(CHARGER),)), machine="charger")
    prompts = ["plug", "ready", "pause", ("input.temp", 70.75), ("input.temp", 999), ("input.temp", 59), "resume"]
    follower = Follower(only_machine(replace(WHOLE, machines=(_instant(CHARGER),)), "charger"), ["relay", "trips"])
    seen = in_qt(tmp_path / "m.scxml", prompts, ["relay", "trips"])
    for prompt, observed in zip(prompts, seen[1:], strict=True):
        if isinstance(prompt, str):
            follower.send(prompt)
        elif prompt[1] <= 150:
            follower.change(shared("temp"), constant(prompt[1]))
        assert follower.narrow(observed) == 1
    assert seen[-1] == ({"On", "Charging"}, (True, 1))


def _instant(chart):
    ways = (replace(each, after=None, events=("ready",)) if each.after else each for each in chart.transitions)
    return replace(chart, transitions=tuple(ways))


@pytest.mark.parametrize(
    ("language", "parts", "words"),
    [
        ("python", [variable("p", "parameter")], "a parameter without a value"),
        ("python", [rule("r", "true", "a.b := 1", on=parse_triggers("at 07:00"))], "the time of day"),
        ("python", [rule("r", "a.b == 1 or a.b == 'x'", "c.d := 1")], "several types"),
        ("python", [rule("r", "a.b > 1", "invoke horn.sound")], "never fires"),
        ("python", [machine("m", "* -> a", "a -> b: go [unknown('luck')]", "b -> a: go")], "luck"),
        ("python", [machine("m", "* -> a", "a -> b", "b -> a")], "at the start: More than 1000 steps"),
        (
            "python",
            [
                variable("n", "integer", 0, 0, 1),
                machine("m", "* -> a", "a -> a: go [n < 2] / n := n + 1", "a -> b: [n > 5]"),
            ],
            "after go, go: n can be set above",
        ),
        (
            "c",
            [variable("g", "number", 1), machine("m", "* -> a", "a -> a: go / g := g / 3")],
            "finer than a millionth",
        ),
        ("c", [variable("g", "number", 1), machine("m", "* -> a", "a -> a: go [g * g > 2] / g := 2")], "may overflow"),
    ],
)
def test_refusals(language, parts, words):
    files = write_code(WriteCode(project(*parts), language, "plant"))
    assert not files.texts and words in " ".join(map(str, files.problems))


def test_the_words_of_users_stay_words(tmp_path):
    names = list(dict.fromkeys([*HOSTILE, "*/ ??/", '"""\\', "class", "int", "a b", "a_b", "H", "v", "温度", "1st"]))
    ways = [
        Transition(
            name,
            name,
            (after,),
            (name,),
            Compare("!=", shared(name), constant(after)),
            (Write(shared(after), constant(name)), Invoke(name, name)),
        )
        for name, after in zip(names, [*names[1:], names[0]], strict=True)
    ]
    start = Transition("first", "start here", (names[0],), guard=TRUE)
    chart = Machine("*/ \n", (State("start here", "initial"), *map(State, names)), (start, *ways))
    variables = tuple(Variable(shared(name), "text", unit=name, initial=constant("")) for name in names)
    for language in ("python", "c"):
        files = write_code(WriteCode(Project(variables=variables, machines=(chart,)), language, "plant", tests=True))
        assert (files.problems, files.untested) == ((), ())
        for name, text in files.texts.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
    assert subprocess.run([sys.executable, "test_plant.py"], cwd=tmp_path).returncode == 0
    assert compiled_and_run(tmp_path, "plant.c", "test_plant.c").returncode == 0
