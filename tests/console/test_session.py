import asyncio
import re

import pytest

from tests.console.driver import Driver
from workbench.console import functions
from workbench.console.traces import traces_of
from workbench.workers.console import ConsoleJob, Select
from workbench.workers.console_results import ConsoleError
from workbench.workers.process import Limits

ENDLESS = "mod UP is pr NAT . sort S . op c : Nat -> S . rl [up] : c(N:Nat) => c(N:Nat + 1) . endm\n"


def constant(name, value, imports="NAT"):
    return (
        f"fmod {name} is protecting {imports} .\n op {name.lower()} : -> Nat .\n eq {name.lower()} = {value} .\nendfm\n"
    )


def test_relative_loads_resolve_and_changed_files_reload(fresh, tmp_path):
    (folder := tmp_path / "my lib").mkdir()
    (folder / "base.maude").write_text("load ../main\n" + constant("A", 1) + constant("GONE", 0))
    (tmp_path / "main.maude").write_text("load my lib/base\n" + constant("B", "a + 1", "A"))
    assert fresh.ask(f"load {tmp_path}/main").modules == ("A", "GONE", "B")
    assert fresh.ask("reduce b .").term == "2"
    (folder / "base.maude").write_text(constant("A", 7))
    assert fresh.ask("reduce b .").term == "8"
    assert fresh.error("reduce in GONE : gone .").kind == "unknown_module"
    (folder / "base.maude").unlink()
    assert "base" in str(fresh.error("reduce in A : a ."))
    assert fresh.error("reduce in B : b .").kind == "parse_error"


def test_loading_a_file_again_brings_back_a_module_that_was_hidden(fresh, tmp_path):
    (file := tmp_path / "a.maude").write_text(constant("A", 1))
    assert fresh.ask(f"load {file}\n{constant('A', 2)} red a .").term == "2"
    assert fresh.ask(f"load {file}\nred a .").term == "1"


def test_a_file_as_windows_saves_it_with_commands_between_its_modules(maude, tmp_path):
    text = f"*** é\n{constant('A', 1)}red a .\n{constant('A', 2)}red a .\neof\nred 0 ."
    (file := tmp_path / "w.maude").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert [result.term for result in maude.results(f"load {file}")[1:]] == ["1", "2"]


def test_diagnostics_have_their_file_and_line_and_a_broken_module_gives_no_answer(fresh, tmp_path):
    (file := tmp_path / "a.maude").write_text(f"***(\n)\n{constant('A', 'nothing')}{constant('B', 1, 'A')}mod C is")
    error = fresh.error(f"load {file}")
    assert error.kind == "parse_error"
    assert {(each.source, each.line) for each in error.diagnostics} == {(str(file), 5), (str(file), 11)}
    assert "line 5: bad token nothing" in str(fresh.error("reduce in B : b ."))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("reduce in NAT : 1 + .", "parse_error"),
        ("match in NAT : nothing <=? 1 .", "parse_error"),
        ("search in NAT : 1 =>* N:Nat such that M:Nat > 1 .", "parse_error"),
        ("select NOWHERE .", "unknown_module"),
        ("show module NOWHERE .", "unknown_module"),
        ("load nowhere.maude", "missing_file"),
    ],
)
def test_errors_are_typed(maude, text, kind):
    assert maude.error(text).kind == kind


def test_the_word_warning_in_a_term_is_no_error(maude):
    assert maude.printed('red in STRING : "Warning: no" + " parse" .').endswith('result String: "Warning: no parse"')
    assert '"Warning: no parse"' in maude.ask('parse in STRING : "Warning: no parse" .').text


def test_smt_modules_load_by_themselves_and_leave_bool_to_the_others(fresh):
    fresh.ask("fmod R is protecting REAL . op r : -> Boolean . eq r = true . endfm fmod S is including R . endfm")
    fresh.ask("fmod P is sort P . ops p q : -> P . endfm")
    assert fresh.ask("reduce if p == q then p else q fi .").term == "q"
    assert fresh.ask("reduce in S : r .").sort == "Boolean"


def test_a_replacement_worker_has_what_was_loaded(fresh):
    fresh.ask(ENDLESS + "fmod DEEP is pr NAT . op f : Nat -> Nat . eq f(N:Nat) = s f(N:Nat) . endfm")
    with pytest.raises(ConsoleError) as late:
        fresh.wait(fresh.session.rewrite("UP", "c(0)", timeout=0.2))
    assert late.value.kind == "timeout"
    assert fresh.error("reduce in DEEP : f(0) .").kind == "crash"
    assert fresh.ask("rewrite [2] in UP : c(0) .").term == "c(2)"


def test_a_stopped_search_keeps_its_solutions_and_ends_the_script(fresh):
    fresh.session.channel.on_progress = lambda _: fresh.session.stop()
    error = fresh.error(f"{ENDLESS} search c(0) =>* c(2) . reduce 1 .")
    assert (error.kind, error.partial.ending, len(error.partial.solutions)) == ("cancelled", "interrupted", 1)
    assert [step.text for step in traces_of(error.partial)[0].steps] == ["Start", "up", "up"]
    assert fresh.printed("show path .").endswith("state 2, S: c(2)")


def test_a_reply_past_the_cap_is_refused():
    with Driver(limits=Limits(reply_bytes=10_000)) as small:
        assert small.error("reduce in NAT : 10 ^ 20000 .").kind == "reply_too_large"
        assert small.ask("reduce in NAT : 10 ^ 2 .").term == "100"


def test_modules_stay_in_the_sessions_own_worker(maude, fresh, pool):
    maude.ask(constant("PRIVATE", 1))
    assert fresh.error("select PRIVATE .").kind == "unknown_module"
    assert fresh.wait(pool.run(ConsoleJob((), Select(module="PRIVATE")), 30)).kind == "unknown_module"


@pytest.mark.parametrize(
    "text", ["mod A iz sort S .\n{}\nendm", "parse in NAT : 1 . {} .", "set show advise off . {} ."]
)
def test_text_that_maude_would_read_as_a_shell_command_runs_nothing(maude, tmp_path, text):
    maude.results(text.format(f"ls > {tmp_path}/listing"))
    maude.results(text.format(f"ls > {tmp_path}/listing"))  # Now after whatever the first left behind.
    assert list(tmp_path.iterdir()) == []
    assert maude.ask("reduce in NAT : 1 + 1 .").term == "2"


@pytest.mark.parametrize("broken", ["mod A iz sort S . endm", "fmod A is sort S . eq (a = endfm", "mod A is foo endm"])
def test_a_syntax_error_does_not_swallow_the_next_module(maude, broken):
    assert maude.error(broken).kind == "parse_error"
    assert maude.ask(f"{constant('NEXT', len(broken))} reduce next .").term == str(len(broken))


def test_the_names_of_shell_commands_are_ordinary_operators(maude):
    maude.ask("fmod L is sort S . ops ls q : -> S . op _in_ : S S -> S . eq ls in q = q . endfm")
    assert maude.ask("reduce ls in q .").term == "q"


def test_the_blocking_and_async_functions_share_their_modules(tmp_path):
    (file := tmp_path / "up.maude").write_text(ENDLESS)

    async def both():
        assert functions.load(file).modules == ("UP",)
        return await functions.search_async("UP", "c(0)", "c(N:Nat)", condition="N:Nat > 2")

    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        assert runner.run(both()).solutions[0].substitution == {"N:Nat": "3"}
    assert functions.rewrite("UP", "c(0)", max_rewrites=4).term == "c(4)"
    assert functions.search("UP", "c(0)", "c(500)").ending == "depth_bound"
    with pytest.raises(ConsoleError, match="no module"):
        functions.reduce("DOWN", "1")


def test_a_maudese_script_loads(fresh, tmp_path):
    (path := tmp_path / "script.maude").write_text("load smt\nload smt-check\nfmod F is op yes : -> Boolean . endfm\n")
    assert fresh.wait(fresh.session.load(path)).modules == ("F",)


def test_continue_goes_on_with_a_search_or_a_rewrite(fresh):
    assert fresh.error("continue 1 .").kind == "bad_input"
    fresh.ask("mod UP is pr NAT . sort S . op c : Nat -> S . crl c(N:Nat) => c(N:Nat + 1) if N:Nat < 4 . endm")
    fresh.ask("search [2] c(0) =>* S:S .")
    assert re.findall(r"Solution (\d)", fresh.printed("continue 1 .")) == ["3"]
    assert re.findall(r"Solution (\d)|No more", fresh.printed("cont .")) == ["4", "5", ""]
    assert fresh.ask("rewrite [1] c(0) . continue 2 .").term == "c(3)"


def test_a_meta_level_module_inside_a_module(fresh):
    inner = "(fmod 'M is including 'NAT . sorts none . none none none none endfm)"
    fresh.ask(f"fmod OUTER is pr META-LEVEL . op m : -> Module . eq m = {inner} . eq 7 rem 2 = 1 . endfm")
    assert fresh.ask("reduce getName(m) .").term == "'M"
