"""Symbolic searches of modules whose equations, sorts and axioms depend on SMT values."""

import pytest

from tests.engine.console.test_symbolic_search import module

NAMES = "pr EXT-BOOL . ops a b : -> S . vars P Q : S ."
ZERO = "op f : Integer -> S . eq f(0) = a . eq f(X) = b [owise] ."
FACTORIAL = "op f : Integer -> Integer . eq f(0) = 1 . eq f(X) = X * f(X - 1) [owise] . rl c(X) => d(X, f(X)) ."
SIZE = (
    "op size : Integer -> Integer . ceq size(X) = X if X >= 0 = true . ceq size(X) = - X if X < 0 = true . "
    "rl c(X) => d(X, size(X)) ."
)
NEXT = (
    "op f : Integer Integer -> S . ceq f(X, Y) = c(T) if T := X + 1 /\\ T = Y . eq f(X, Y) = b [owise] . "
    "crl a => f(T, T + 1) if T > 5 = true [nonexec] ."
)
BAG = "sort Bag . subsort S < Bag . op none : -> Bag . op __ : Bag Bag -> Bag [assoc comm id: none] . var U : Bag ."
SET = "pr SET{Integer} . var M : Set{Integer} . op m : Set{Integer} Integer -> S ."
RESIDUES = f"{SET} crl m(M, X) => m((M, X mod 5), X + 2) if X < 14 = true ."
COUNTS = (
    "pr MAP{Integer, Integer} . var M : Map{Integer, Integer} . op m : Map{Integer, Integer} Integer -> S . "
    "crl m(M, X) => m(insert(X, M[X] + 1, M), X) if $hasMapping(M, X) /\\ M[X] < 4 = true ."
)
VALUES = "pr REAL-INTEGER . sort V . subsorts Integer Real Boolean < V . op v : V -> S ."
GOOD = "sort Good . subsort Good < S . op w : S -> S . mb b : Good ."


def search(maude, statements, query):
    view = "view Integer from TRIV to INTEGER is sort Elt to Integer . endv "
    return maude.ask(f"{view}{module('Integer', NAMES, statements)} {{fold}} smt-search [1] {query} .")


@pytest.mark.parametrize(
    ("statements", "query", "count"),
    [
        (f"{ZERO} rl c(X) => f(X - 1) .", "c(1) =>* a", 1),
        (f"{ZERO} rl c(X) => f(X - 1) .", "c(1) =>* b", 0),
        (ZERO, "f(Y) =>* b such that Y === 0", 0),
        (ZERO, "c(Y) =>* c(X) such that f(X - 2) = a /\\ X > 1", 1),
        ("rl c(X) => if X == 0 then a else b fi .", "c(0) =>* b", 0),
        ("crl c(X) => a if not X == 0 .", "c(0) =>* a", 0),
        ("op f : Integer Integer -> S . ceq f(X, Y) = a if X =/= Y . rl c(X) => f(X, X + 0) .", "c(1) =>* a", 0),
        ("op z : Integer -> Bool . eq z(X) = X == 0 or-else z(X - 1) . crl c(X) => a if z(X) .", "c(3) =>* a", 1),
        (FACTORIAL, "c(Y) =>* d(X, 24) such that Y >= 0 and Y < 7", 1),
        (FACTORIAL, "c(Y) =>* d(X, 25) such that Y >= 0 and Y < 7", 0),
        (SIZE, "c(Y) =>* d(X, T) such that size(Y) > 3 and T < 3", 0),
        (SIZE, "c(Y) =>* d(X, 2) such that X < 0", 1),
        # The rule's fresh variable has the name of one in the equation.
        (NEXT, "a =>* c(7)", 1),
        (NEXT, "a =>* b", 0),
        (f"{BAG} eq c(0) U = b U . rl a => c(1 - 1) .", "a =>* b", 1),
        (RESIDUES, "m(empty, 0) =>! m(M, X) such that | M | == 5", 1),
        (RESIDUES, "m(empty, 0) =>* m(M, X) such that | M | > 5", 0),
        (f"{SET} crl m(M, X) => a if M :: NeSet{{Integer}} .", "m((X, Y), 0) =>* a", 1),
        (COUNTS, "m((1 |-> 0, 2 |-> 3), Y) =>! m((1 |-> 4, M), X)", 1),
        (COUNTS, "m((1 |-> 0, 2 |-> 3), Y) =>* m((1 |-> 4, 2 |-> 4), X)", 0),
        # An operator with an equation still holds values.
        (
            "sorts I Mode . ops m n : -> Mode . op p : Mode Integer -> I . eq p(m, X) = p(n, X) . "
            "op two : I I -> S . rl two(I:I, I:I) => a .",
            "two(p(m, 1), p(n, Y)) =>* a",
            1,
        ),
        (
            "sort L{A,B} . op k : Integer -> L{A,B} . op e : L{A,B} L{A,B} -> S . var K : L{A,B} . rl e(K, K) => a .",
            "e(k(0), k(Y)) =>* a",
            1,
        ),
        # One operator serves several SMT sorts that have a common supersort.
        (f"{VALUES} rl v(X) => v(toReal(X) + 1/2) . rl v(R:Real) => c(1) .", "v(0) =>* c(1)", 1),
        (f"{VALUES} rl v(X) => v(X > 0 ? 1 : 2) . rl v(B:Boolean) => a .", "v(1) =>* a", 0),
        (f"{GOOD} mb w(a) : Good . rl c(X) => w(a) . rl G:Good => d(0, 0) .", "c(0) =>* d(0, 0)", 1),
        (f"{GOOD} {BAG} rl G:Good a => w(G:Good) .", "a b c(0) =>* U such that w(P) c(X) := U", 1),
        ("op _;_ : S S -> S [assoc frozen] . rl a ; b => c(0) .", "a ; b ; a =>* c(0) ; a", 1),
        ("op _;_ : S S -> S [assoc frozen] . rl b => c(0) .", "a ; b ; a =>+ P", 0),
    ],
)
def test_answers_go_by_values(maude, statements, query, count):
    searched = search(maude, statements, query)
    assert (len(searched.solutions), searched.gaps) == (count, ())
    assert searched.ending == ("solution_bound" if count else "exhausted")


def test_a_path_can_begin_at_any_case_of_the_first_state(maude):
    searched = search(maude, f"{ZERO} rl b => c(0) .", "f(Y - 4) =>* c(0) such that Y > 3 and Y < 6")
    assert searched.solutions[0].assignment == {"Y:Integer": "5"}
    assert [(node.parent, node.on_path) for node in searched.graph] == [(None, False), (None, True), (1, True)]


@pytest.mark.parametrize(
    ("statements", "query", "gap"),
    [
        ("op f : Integer -> S . eq f(X + Y) = a . rl c(X) => f(X) .", "c(0 + 1) =>* a", "f(X + Y)"),
        ("op f : Integer -> S . eq f(0) = b . eq f(X) = f(X - 1) [owise] . rl c(X) => f(X) .", "c(-1) =>* b", "deep"),
        ("sort Good . subsort Good < S . mb c(0) : Good . rl G:Good => a .", "c(0) =>* a", "c(0)"),
        ("op _;_ : S S -> S [comm idem] .", "c(1) ; c(Y) =>* c(X) such that X === 0", "_;_"),
        ("op _;_ : S S -> S [assoc id: c(0)] . rl a => c(1 - 1) .", "a ; b =>* b", "identity"),
        ("pr META-LEVEL . crl d(X, Y) => a if upTerm(X) == upTerm(Y) .", "d(0, 0) =>* a", "upTerm"),
        # A state to which a rule may apply is no normal form.
        ("crl c(X) => b if a => P . rl a => b .", "c(0) =>! c(X)", "its condition rewrites"),
    ],
)
def test_what_cannot_go_by_values_is_named(maude, statements, query, gap):
    searched = search(maude, statements, query)
    assert searched.ending == "incomplete" and not searched.solutions and gap in " ".join(searched.gaps)


def test_check_goes_by_values(maude):
    maude.ask(module("Integer", "op f : Integer -> Integer . eq f(0) = 1 . eq f(X) = 2 [owise] ."))
    assert maude.ask("check f(X - 4) === 1 .").model == {"X:Integer": "4"}
    assert maude.ask("check f(X - X) === 2 .").answer == "unsat"


def test_an_equation_that_takes_a_term_apart_gives_no_false_solution(maude):
    statements = "op f : Integer -> S . eq f(X + Y) = a . eq f(X) = b [owise] . rl c(X) => f(X) ."
    searched = search(maude, statements, "c(Y + 1) =>* b")
    assert searched.ending == "incomplete" and not searched.solutions
    maude.ask(module("Integer", NAMES + " op _;_ : S S -> S [comm idem] ."))
    assert "may be false" in maude.error("smt-search c(1) ; c(2 - 1) =>* P:S ; Q:S .").message


@pytest.mark.parametrize("name", ["#slot0", "#kept0", "#same1", "#old1", "#1"])
def test_no_name_is_reserved(maude, name):
    statements = f"crl c(X) => d(X, {name}:Integer) if {name}:Integer > X = true [nonexec] ."
    query = f"c({name}:Integer) =>* d(X, Y) such that X === {name}:Integer and Y === X + 5"
    assert len(search(maude, statements, query).solutions) == 1
