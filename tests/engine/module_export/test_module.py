import subprocess
import sys

from tests.automations import rule as automation
from tests.sketch import call, machine, project, rule, state, variable
from workbench.formats import registry
from workbench.paths import EXAMPLES

SEARCH = """
import maude, sys
maude.init(advise=False)
maude.load(sys.argv[1])
module = maude.getModule("PROJECT")
for name in sys.argv[3:]:
    condition = [maude.EqualityCondition(module.parseTerm(f"holds({name}, S:State)"), module.parseTerm("true"))]
    first, sought = module.parseTerm("initial"), module.parseTerm("S:State")
    print(any(first.search(maude.ANY_STEPS, sought, condition, depth=int(sys.argv[2]))))
"""


def searched_in_plain_maude(pool, sketch, folder, *conditions, depth=9):
    path = folder / "project.maude"
    path.write_text(call(pool, "maude_module", sketch), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-c", SEARCH, path, str(depth), *conditions],
        capture_output=True,
        text=True,
        cwd=folder,
        check=True,
    )
    assert done.stderr == ""
    return done.stdout.split()


def test_plain_maude_searches_an_exported_module(pool, tmp_path):
    sender = machine("s", "* -> a", "a -> b: after 2s / raise ping")
    receiver = machine(
        "r", "* -> a", "a -> c: ping", "c -> b: [x >= 2]", "c -> early: [x < 2]", states=[state("c", "choice")]
    )
    hostile = rule('endm ***( "\n', "r is b", "`a . b`.`eq` := ') . \\n endm'")
    claims = ["reachable `a . b`.`eq` != ''", "never r is early"]
    sketch = project(sender, receiver, variable("x", "clock"), hostile, *claims)
    assert searched_in_plain_maude(pool, sketch, tmp_path, "goal-p0", "bad-p1") == ["True", "False"]


def test_an_exported_module_finds_nothing_in_the_middle_of_a_step(pool, tmp_path):
    chart = machine("m", "* -> a", "a -> c: go / n := 1", "c -> a: / n := 0", states=[state("c", "choice")])
    sketch = project(chart, variable("n", "integer", 0), "never n == 1", "reachable m is c")
    assert searched_in_plain_maude(pool, sketch, tmp_path, "bad-p0", "goal-p1") == ["False", "True"]


def test_plain_maude_loads_a_statechart_with_its_rules(pool, tmp_path):
    sketch = registry.read([EXAMPLES / "washing-machine.workbench.json"]).project
    assert searched_in_plain_maude(pool, sketch, tmp_path) == []


def test_an_exported_module_has_eager_transitions_and_their_inputs(pool, tmp_path):
    chart = machine("m", "* -> a", "a -> b: at once [hot] / raise e", "b -> c: at once", "b -> d: e", "c -> a: reset")
    sketch = project(chart, variable("hot", "boolean", "false"), "reachable m is c", "never m is d")
    assert searched_in_plain_maude(pool, sketch, tmp_path, "goal-p0", "bad-p1") == ["True", "False"]


def test_an_exported_module_has_automations_with_their_waits_beside_a_machine(pool, tmp_path):
    chart = machine("m", "* -> shut", "shut -> open: pull / door.open := true", "open -> shut: [done]")
    blink = automation("blink", "door.open changes to true", "n := 1; wait 0.2s; n := 2; wait 0.3s; done := true")
    late = automation("late", "n changes to 1", "wait 0.4s; if n == 1 { wrong := true } else { right := true }")
    flags = [variable(name, "boolean", "false") for name in ("door.open", "done", "wrong", "right")]
    claims = ["reachable right and done and m is shut", "never wrong", "never done and not right"]
    sketch = project(chart, blink, late, *flags, variable("n", "integer", 0), *claims)
    assert "eq timeStep = 1/20 ." in call(pool, "maude_module", sketch)
    assert searched_in_plain_maude(pool, sketch, tmp_path, "goal-p0", "bad-p1", "bad-p2", depth=60) == [
        "True",
        "False",
        "False",
    ]


def test_an_exported_module_has_the_calendar_and_changes_from_outside(pool, tmp_path):
    wake = automation("wake", "at 06:00", "n := 1; wait 2h; n := 0")
    press = automation(
        "press",
        "button.down changes to true",
        "if env.time_of_day < 05:00 { early := true } else { hit := true }",
        "n == 1",
    )
    flags = [variable(name, "boolean", "false") for name in ("button.down", "hit", "early")]
    sketch = project(wake, press, *flags, variable("n", "integer", 0), "reachable hit", "never early")
    assert searched_in_plain_maude(pool, sketch, tmp_path, "goal-p0", "bad-p1", depth=90) == ["True", "False"]
