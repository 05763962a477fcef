"""Random modules that lean on Maude's matching and equations. Each has a twin over Maude's own integers, and the
symbolic search of one must agree with Maude's search of the other.
"""

import random
import re
from itertools import pairwise

import pytest

from tests.language.strategies import EFFORT

DECLARATIONS = """
  sorts Good Item Bag List Set State . subsorts Good < Item < Bag . subsort {Z} < List .
  ops a b : -> Item . ops p q : {Z} -> Item . op flag : {B} -> Item . op two : {Z} {Z} -> Item [comm] .
  op box : Item -> Item . op ice : Item -> Item [frozen] . op row : List -> Item . op set : Set -> Item .
  op none : -> Bag . op __ : Bag Bag -> Bag [assoc comm id: none] .
  op nil : -> List . op _;_ : List List -> List [assoc id: nil] .
  op one : {Z} -> Set . op _&_ : Set Set -> Set [assoc comm] .
  op <_|_> : {Z} Bag -> State .
  vars X Y N : {Z} . var F : {B} . vars I J : Item . vars U V : Bag . vars L M : List . var S : Set .
  eq S & S = S . mb box(a) : Good . cmb ice(I) : Good if I : Good . mb b : Good .
  op kind : {Z} -> Item . eq kind(0) = a . ceq kind(X) = b if X > 1 = true . eq kind(X) = q(X) [owise] .
  op has : {Z} List -> Bool . eq has(X, L ; X ; M) = true . eq has(X, L) = false [owise] .
  op gap : {Z} {Z} -> {Z} . ceq gap(X, Y) = X - Y if X >= Y = true . eq gap(X, Y) = Y - X [owise] .
  op sum : {Z} -> {Z} . eq sum(0) = 0 . ceq sum(X) = N + X if X > 0 = true /\\ N := sum(X - 1) .
  op cut : {Z} Bag -> Bag . eq cut(X, p(X) U) = cut(X, U) . eq cut(X, U) = U [owise] .
  op pick : {Z} {Z} -> Item . eq pick(X, Y) = if X == Y then a else p(Y) fi .
"""
# No rule adds an item or leaves the values from 0 to 3, so there are finitely many states.
RULES = [
    "crl p(X) => p(X + 1) if X < 2 = true",
    "crl q(X) => q(X - 1) if X > 0 = true",
    "rl p(X) p(X) => q(X)",
    "rl p(1) => b",
    "rl I I => I",
    "rl box(I) I => I",
    "rl p(X) => kind(X)",
    "rl p(X) q(Y) => two(X, Y)",
    "rl two(0, X) => p(X)",
    "rl two(X, X) => a",
    "rl two(X, Y) => q(gap(X, Y))",
    "rl two(X, Y) => pick(X, Y)",
    "crl q(X) => p(sum(X)) if X < 3 = true",
    "crl p(X) q(Y) => a if X =/= Y",
    "crl p(X) q(Y) => b if not (X == Y + 1 or X == 0)",
    "crl p(X) => q(Y) if q(Y) := kind(X)",
    "crl q(X) => flag(X > 1) if kind(X) =/= a",
    "rl flag(true) => a",
    "rl flag(F) => flag(not F)",
    "rl flag(F) flag(F) => b",
    "rl X ; X => X",
    "crl X ; Y => Y ; X if X > Y = true",
    "rl row(L ; 1 ; M) => row(M ; L)",
    "rl row(L ; L) => b",
    "crl row(L) p(X) => row(L ; X) if not has(X, L)",
    "rl set(S) p(X) => set(S & one(X))",
    "rl set(one(X)) => q(X)",
    "crl set(S) q(X) => a if S & one(X) == S",
    "rl < N | U > => < N | cut(N, U) >",
    "rl < N | q(N) U > => < N | a U >",
    "crl < N | p(X) U > => < X | p(N) U > if N < X = true",
    "crl < N | U V > => < N | U > if U = V /\\ U =/= none",
    "rl ice(I) a => I",
    "rl two(X, Y) => box(kind(X))",
    "rl G:Good a => ice(G:Good)",
    "crl I p(X) => I if I : Good",
    "rl set(S & S) => b",
    "rl a b => p(0)",
    "crl < N | U > => < N | V > if p(N) I V := U /\\ I == kind(N)",
]
ITEMS = ["p({})", "p({})", "q({})", "q({})", "two({}, {})", "box(p({}))", "ice(p({}))", "row({} ; {})", "a"]
ITEMS += ["flag({} > 0)", "set(one({}) & one({}))", "kind({})"]


def twins(chance):
    body = DECLARATIONS + "".join(f"{rule} .\n" for rule in chance.sample(RULES, 9))
    smt, plain = body.format(Z="Integer", B="Boolean"), body.format(Z="Int", B="Bool")
    return f"mod SMT is pr INTEGER . pr BOOL . {smt} endm mod PLAIN is pr INT . {plain} endm"


def first_state(chance):
    pattern = f"< {{}} | {' '.join(chance.choices(ITEMS, k=3))} >"
    return pattern.format(*chance.choices(["0", "1", "2", "#A", "#A", "#B"], k=pattern.count("{}")))


def plain_states(maude, command):
    return {each.substitution["W:State"]: each for each in maude.ask(command).solutions}


def plainly(maude, term):
    return maude.ask(f"reduce in PLAIN : {re.sub(r'[)][.](Boolean|Integer)', ')', term)} .").term


@pytest.mark.parametrize("seed", range(5 * EFFORT))
def test_symbolic_searches_agree_with_maudes_own(maude, seed):
    chance = random.Random(seed)
    maude.ask(twins(chance))
    start, arrow = first_state(chance), chance.choice(["=>*", "=>*", "=>!", "=>!", "=>+", "=>1"])
    bound = chance.choice(["", "", ", 2"])
    reached = {
        (a, b): plain_states(maude, f"search [999{bound}] in PLAIN : {concrete} {arrow} W:State .")
        for a in range(3)
        for b in range(2)
        for concrete in [start.replace("#A", str(a)).replace("#B", str(b))]
    }
    search = f"{{fold}} smt-search [999{bound}] in SMT : {start.replace('#A', 'A:Integer').replace('#B', 'B:Integer')}"
    limits = "A:Integer >= 0 and A:Integer < 3 and B:Integer >= 0 and B:Integer < 2"
    everything = maude.ask(f"{search} {arrow} W:State such that {limits} .")
    assert not everything.gaps and (bound or everything.exhausted)
    for solution in chance.sample(everything.solutions, min(4, len(everything.solutions))):
        path = [plainly(maude, visit.term) for visit in solution.own_path]
        assert path[-1] in reached[tuple(int(solution.assignment.get(f"{each}:Integer", 0)) for each in "AB")]
        for before, after in pairwise(path):
            assert after in plain_states(maude, f"search in PLAIN : {before} =>1 W:State .")

    states = sorted({state for each in reached.values() for state in each})
    for state in chance.sample(states, min(5, len(states))):
        a, b = chance.choice(list(reached))
        assert maude.ask(f"{search} {arrow} {state} such that {limits} .").solutions
        exactly = maude.ask(f"{search} {arrow} {state} such that A:Integer === {a} and B:Integer === {b} .")
        assert bool(exactly.solutions) == (state in reached[a, b])
