import pytest

from workbench.console import commands, statements
from workbench.workers.console import Check, Evaluate, Fragment, Search, Verbatim
from workbench.workers.console_results import ConsoleError


def texts(text):
    return [" ".join(statement.text.split()) for statement in statements.split(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("red 1 . red 2 .", ["red 1", "red 2"]),
        ("red 1 . {fold} smt-search a =>* b .", ["red 1", "{fold} smt-search a =>* b"]),
        ("red a . b .", ["red a . b"]),
        ("red 1 +\n 2.\nshow path 3 .", ["red 1 + 2", "show path 3"]),
        ("red (a .\n b) .", ["red (a . b)"]),
        ("red (1 + .\nred 2 .", ["red (1 +", "red 2"]),
        ('red "a . *** b" . *** red 3 .', ['red "a . *** b"']),
        ("***( one (two)\n endm ) red 1 .", ["red 1"]),
        ("load my file.maude\nred 1 .", ["load my file.maude", "red 1"]),
        ("search a =>* b s.t.\n c .", ["search a =>* b s.t. c"]),
        ("fmod A is sort S . --- endfm\nendfm red 1 .", ["fmod A is sort S . endfm", "red 1"]),
    ],
)
def test_splitting(text, expected):
    assert texts(text) == expected
    assert all(statement.complete for statement in statements.split(text))


def test_no_break_spaces_are_spaces_except_in_strings():
    assert statements.split('red\xa0"a\xa0b" .')[0].text == 'red "a\xa0b"'


@pytest.mark.parametrize("text", ["red 1 +", "mod A is sort S .", "red 1 . ***( open"])
def test_an_unfinished_statement_waits_for_more(text):
    assert not statements.split(text)[-1].complete


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rew [3] in M : c(0)", Evaluate("rewrite", "c(0)", 3, module="M")),
        ("rewrite [3]", Evaluate("rewrite", "[3]")),
        ("reduce(1)", Evaluate("reduce", "(1)")),
        ("search [,5] a =>! b", Search("a", "=>!", "b", max_depth=5)),
        ("search [1] =>1 [2]", Search("[1]", "=>1", "[2]")),
        (
            "search a =>+ b s.t. x := f(y = z) /\\ p",
            Search("a", "=>+", "b", (Fragment("x", ":=", "f(y = z)"), Fragment("p"))),
        ),
        (
            "{fold}smt-search[2,7] in M : [ a ; b ] =>* c such that p\nusing qf_lia",
            Search("[ a ; b ]", "=>*", "c", (Fragment("p"),), 2, 7, symbolic=True, fold=True, module="M"),
        ),
        ("check in REAL : p using QF_NRA", Check("p", module="REAL")),
        ("variant unify [1] in M : a =? b", Verbatim("variant unify [1]  a =? b", module="M")),
    ],
)
def test_parsing(text, expected):
    assert commands.parse(text) == expected


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("Reduce 1", "parse_error", "Did you mean reduce?"),
        ("search a => b", "parse_error", "=>1, =>+, =>* and =>!"),
        ("search a =>* b such that", "parse_error", "a condition"),
        ("rewrite [99999999999] a", "parse_error", "at most"),
        ("show path x", "parse_error", "number of a state"),
        ("check p using QF_BV", "unsupported", "QF_BV"),
        ("erewrite <>", "unsupported", "files, processes or sockets"),
        ("ls", "unsupported", "files, processes or sockets"),
        ("set break on", "unsupported", "settings"),
    ],
)
def test_a_bad_command_is_named(text, kind, words):
    with pytest.raises(ConsoleError) as raised:
        commands.parse(text)
    assert raised.value.kind == kind and words in raised.value.message
