from fractions import Fraction

import pytest

from tests.console import models


def module(sort, *statements):
    return (
        f"mod M is protecting {sort.upper()} . sort S . op c : {sort} -> S . op d : {sort} {sort} -> S . "
        f"vars X Y T : {sort} . {' '.join(statements)} endm "
    )


def test_coffee_is_served_for_the_right_parameters(maude):
    maude.ask(models.COFFEE)
    path = maude.ask(models.COFFEE_IS_SERVED).solutions[0].own_path
    assert [visit.rule for visit in path[1:]] == ["tick", "press", "tick", "cup", "tick", "pour", "tick"]
    assert {"B:Real >= C:Real", "V':Real === U':Real + B:Real"} <= set(path[-1].constraints)
    assert maude.printed("show smt-path symbolic .").count("Constrained Term:") == 8


def test_folding_ends_a_search_that_is_otherwise_endless(maude):
    maude.ask(models.COFFEE)
    folded = maude.ask(models.COFFEE_CLOCKS_CROSS)
    assert folded.exhausted and not folded.solutions and any(node.folded_into for node in folded.graph)
    unfolded = maude.printed(models.COFFEE_CLOCKS_CROSS.replace("{fold} smt-search [1]", "smt-search [1, 12]"))
    assert "Cut short at depth 12" in unfolded and "No more" not in unfolded


@pytest.mark.parametrize("count", [2, 3])
def test_fischer_is_safe_exactly_when_writing_is_quicker_than_waiting(maude, count):
    maude.ask(models.fischer(count))
    safe = maude.ask(models.fischer_clash(count, "<"))
    assert safe.exhausted and not safe.solutions
    values = maude.ask(models.fischer_clash(count, "=/==")).solutions[0].assignment
    assert Fraction(values["A:Real"]) > Fraction(values["B:Real"])


@pytest.mark.parametrize(
    ("sort", "rule", "query", "count"),
    [
        # Only even numbers, though their shadow over the reals has no gaps.
        ("Integer", "rl c(X) => c(X + 2 * T) [nonexec] .", "c(0) =>* c(7)", 0),
        ("Integer", "rl c(X) => c(X + 2 * T) [nonexec] .", "c(0) =>* c(-8)", 1),
        ("Integer", "crl c(X) => d(X, T) if X < T and T < X + 1 = true [nonexec] .", "c(Y) =>+ S:S", 0),
        ("Real", "crl c(X) => d(X, T) if X < T and T < X + 1/1 = true [nonexec] .", "c(Y) =>+ S:S", 1),
        ("Real", "crl c(X) => c(X * T) if T > 0/1 and T < 1/1 = true [nonexec] .", "c(2/1) =>+ c(X) s.t. X >= 2/1", 0),
        ("Real", "crl c(X) => c(X * X) if X < 99/1 = true .", "c(2/1) =>* c(256/1)", 1),
        # Patterns compare values, not their spelling.
        ("Integer", "rl c(X) => d(X + 1, 1 + X) . rl d(X, X) => c(X) .", "c(0) =>* c(2)", 1),
        ("Integer", "rl c(0) => c(1) .", "c(Y) =>1 c(1) such that Y =/== 0", 0),
        ("Integer", "protecting BOOL . crl d(X, Y) => c(X) if X =/= Y .", "d(1, 0 + 1) =>+ S:S", 0),
        # Without BOOL, == is the user's to define.
        (
            "Integer",
            "op _==_ : S S -> Boolean . eq c(X) == c(Y) = X < Y . crl d(X, Y) => c(X) if c(X) == c(Y) = true .",
            "d(1, 2) =>+ S:S",
            1,
        ),
        # The first state is no solution of =>+, but its return is.
        ("Integer", "rl c(X) => c(1 - X) .", "c(0) =>+ c(0)", 1),
        # The first value must not be forgotten while the goal speaks of it.
        ("Integer", "rl c(X) => c(X + 1) .", "c(Y) =>* c(X) such that X === Y + 3", 1),
        ("Real", "crl c(X) => c(T) if X < T and T < 5/1 = true [nonexec] .", "c(0/1) =>! S:S", 0),
        ("Real", "crl c(X) => c(T) if X < T and T <= 5/1 = true [nonexec] .", "c(0/1) =>! c(5/1)", 1),
        ("Integer", "op box : S -> S . rl c(X) => d(X, X) .", "box(c(1)) =>* box(d(1, 1))", 1),
        ("Integer", "op box : S -> S [frozen] . rl c(X) => d(X, X) .", "box(c(1)) =>* box(d(1, 1))", 0),
    ],
)
def test_answers_with_known_values(maude, sort, rule, query, count):
    searched = maude.ask(f"{module(sort, rule)} {{fold}} smt-search [1] {query} .")
    assert (len(searched.solutions), searched.ending) == (count, "solution_bound" if count else "exhausted")


def test_an_irrational_witness_is_marked(maude):
    query = "smt-search c(Y) =>1 c(2/1) such that Y > 0/1 using QF_NRA ."
    assert (
        maude.ask(module("Real", "rl c(X) => c(X * X) .") + query).solutions[0].own_path[0].term == "c(1.4142135623?)"
    )


def test_multisets_fold_whatever_their_order(maude):
    maude.ask("""mod BAKERY is protecting INTEGER . sorts Queue Shop . op none : -> Queue . op idle : -> Queue .
      op __ : Queue Queue -> Queue [assoc comm id: none] . ops wait served : Integer -> Queue .
      op {_;_|_} : Integer Integer Queue -> Shop . vars N M K J : Integer . var Q : Queue .
      rl [take] : {N ; M | idle Q} => {N + 1 ; M | wait(N) Q} .
      rl [enter] : {N ; M | wait(M) Q} => {N ; M | served(M) Q} .
      rl [leave] : {N ; M | served(K) Q} => {N ; M + 1 | idle Q} . endm""")
    search = "{fold} smt-search [1] {I:Integer ; I:Integer %s | idle idle idle} =>* {N ; M | served(K) served(J) Q} ."
    safe = maude.ask(search % "")
    assert safe.exhausted and not safe.solutions
    assert maude.ask((search % "").replace("idle idle idle", "idle wait(I:Integer)")).solutions


def test_objects_are_addressed_by_the_value_of_their_names(maude):
    maude.ask("""omod BANK is protecting INTEGER . class Account | money : Integer, rich : Boolean .
      op id : Integer -> Oid [ctor] . msg pay : Oid Integer -> Msg . var O : Oid . vars N K : Integer .
      rl [pay] : pay(O, K) < O : Account | money : N > => < O : Account | money : N + K, rich : N + K > 9 > . endom""")
    accounts = "< id(1) : Account | money : 0, rich : false > < id(2) : Account | money : 7, rich : false >"
    goal = "C:Configuration < O : Account | money : N, rich : true >"
    [solution] = maude.ask(f"smt-search pay(id(I:Integer), K) {accounts} =>* {goal} such that K < 4 .").solutions
    assert [solution.assignment[name] for name in ("I:Integer", "K:Integer", "O:Oid")] == ["2", "3", "id(2)"]


@pytest.mark.parametrize(
    ("statements", "gap"),
    [
        ("op g : Integer -> Integer . rl [odd] : c(X) => d(g(X), X) .", "[odd]"),
        ("rl [any] : c(X) => S:S [nonexec] .", "nothing binds S:S"),
        ("op e : -> S . crl [inner] : c(X) => d(X, X) if e => e .", "its condition rewrites"),
    ],
)
def test_a_search_that_cannot_follow_the_module_is_not_exhausted(maude, statements, gap):
    text = maude.printed(module("Integer", statements) + "{fold} smt-search c(0) =>* d(X, Y) .")
    assert "Incomplete" in text and gap in text and "No more solutions" not in text


@pytest.mark.parametrize(
    ("formula", "answer"),
    [
        ("2 * I:Integer === 3 using QF_LIA", "unsat"),
        ("2/1 * X:Real === 3/1 using QF_LRA", "sat"),
        ("X:Real * X:Real < 0/1 using QF_NRA", "unsat"),
        ("-7 div 2 === -4 and -7 mod 2 === 1 and (B:Boolean xor true) using QF_LIA", "sat"),
    ],
)
def test_check(maude, formula, answer):
    assert maude.printed(f"select NAT . check {formula} .").strip() == f"result: {answer}"


def test_the_model_is_that_of_the_last_check(maude):
    assert "X:Real |--> -3/2" in maude.printed("check X:Real * X:Real === 9/4 and X:Real < 0/1 . show model .")
    assert "no model" in maude.error("check false . show model .").message
