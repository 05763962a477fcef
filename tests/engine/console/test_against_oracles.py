"""Random guarded commands, searched symbolically and compared with two checks that share no code with the search."""

import random
import re
from fractions import Fraction

import pytest
import z3

MODES = ("m0", "m1", "m2")
LIMIT = 6


class Term:
    """One expression in Maude's syntax and in Python's. The latter runs on numbers and on Z3's expressions."""

    def __init__(self, maude, python):
        self.maude, self.python = maude, python

    def __call__(self, **values):
        symbolic = any(z3.is_expr(value) for value in values.values())
        helpers = {"And": z3.And, "Or": z3.Or, "Not": z3.Not, "If": z3.If}
        if not symbolic:
            helpers = {"And": min, "Or": max, "Not": lambda a: not a, "If": lambda a, b, c: b if a else c}
        return eval(self.python, helpers, values)


def combine(maude, python, *parts):
    return Term(maude.format(*(p.maude for p in parts)), python.format(*(p.python for p in parts)))


class Generator:
    def __init__(self, seed, sort, products=False):
        self.random, self.sort, self.products = random.Random(seed), sort, products

    def number(self, value):
        return Term(f"{value}/1" if self.sort == "Real" else str(value), f"({value})")

    def value(self, names):
        first, second = (Term(name, name) for name in self.random.choices(names, k=2))
        small = self.number(self.random.randint(-2, 3))
        forms = [("{0}", "{0}"), ("{2}", "{2}"), *[("({0} + {2})", "({0} + {2})")] * 3, ("({0} + {1})", "({0} + {1})")]
        forms += [("({0} - {1})", "({0} - {1})"), ("({2} * {0})", "({2} * {0})")]
        forms += [("({0} < {1} ? {0} : {2})", "If({0} < {1}, {0}, {2})")]
        if self.sort == "Integer":
            forms += [("({0} mod 3)", "({0} % 3)"), ("({0} div 2)", "({0} // 2)")]
        if self.products:
            forms += [("({0} * {1})", "({0} * {1})")] * 2
        return combine(*self.random.choice(forms), first, second, small)

    def test(self, names, depth=1):
        if depth and self.random.random() < 0.4:
            joints = [("({} and {})", "And({}, {})"), ("({} or {})", "Or({}, {})"), ("(not {})", "Not({})")]
            return combine(*self.random.choice(joints), self.test(names, 0), self.test(names, 0))
        maude = self.random.choice(["<", "<=", ">", ">=", ">=", "<=", "===", "=/=="])
        python = {"===": "==", "=/==": "!="}.get(maude, maude)
        name = self.random.choice(names)
        return combine(f"({{}} {maude} {{}})", f"({{}} {python} {{}})", Term(name, name), self.value(names))

    def within(self, term, low, high):
        bounds = self.number(low), self.number(high)
        return combine("({0} >= {1} and {0} <= {2})", "And({0} >= {1}, {0} <= {2})", term, *bounds)

    def rules(self):
        """Each has a source, a target, a guard and the new X and Y. T is a fresh variable."""
        rules = []
        for number in range(6):
            names = ["X", "Y", "T"] if self.random.random() < 0.6 else ["X", "Y"]
            x, y = self.value(names), self.value(names)
            limits = self.within(x, -LIMIT, LIMIT), self.within(y, -LIMIT, LIMIT), self.within(Term("T", "T"), 0, 3)
            guard = combine("{} and {} and {} and {}", "And({}, {}, {}, {})", self.test(names), *limits)
            rules.append((MODES[number % 3], self.random.choice(MODES), guard, x, y))
        return rules

    def module(self, rules):
        lines = [
            f"crl [r{number}] : s({source}, X, Y) => s({target}, {x.maude}, {y.maude}) "
            f"if ({guard.maude}) = true [nonexec] ."
            for number, (source, target, guard, x, y) in enumerate(rules)
        ]
        return (
            f"mod RANDOM is protecting {self.sort.upper()} . sorts Mode State . ops {' '.join(MODES)} : -> Mode . "
            f"op s : Mode {self.sort} {self.sort} -> State . vars X Y T : {self.sort} .\n" + "\n".join(lines) + "\nendm"
        )


def state_of(visit):
    mode, x, y = re.fullmatch(r"s\((\w+), (\S+), (\S+)\)", visit.term).groups()
    return mode, Fraction(x), Fraction(y)


def successors(rules, state):
    return {
        (f"r{number}", (target, x(**values), y(**values)))
        for number, (source, target, guard, x, y) in enumerate(rules)
        for values in ({"X": state[1], "Y": state[2], "T": fresh} for fresh in range(4))
        if source == state[0] and guard(**values)
    }


def depths_by_enumeration(rules, starts):
    depths = dict.fromkeys(starts, 0)
    for state in (queue := list(starts)):
        for _, following in successors(rules, state):
            if following not in depths:
                depths[following] = depths[state] + 1
                queue.append(following)
    return depths


@pytest.mark.parametrize(
    ("seed", "products"),
    [*((seed, False) for seed in (1, 2, 3, 4, 5, 6, 8, 9, 24)), *((s, True) for s in (21, 22, 26))],
)
def test_integer_searches_agree_with_enumeration(maude, seed, products):
    generator = Generator(seed, "Integer", products)
    rules = generator.rules()
    maude.ask(generator.module(rules))
    depths = depths_by_enumeration(rules, [("m0", x, 1) for x in range(3)])
    stuck = {state for state in depths if not successors(rules, state)}
    last = max(depths, key=lambda state: (depths[state], state))
    neighbours = [(last[0], last[1] + 1, last[2]), (last[0], last[1], last[2] - 1), ("m1", 1, 1)]
    questions = [("=>*", state, state in depths) for state in (last, *neighbours)]
    questions += [("=>!", state, state in stuck) for state in (last, *sorted(stuck)[:1])]
    for arrow, state, expected in questions:
        searched = maude.ask(
            f"{{fold}} smt-search [1] s(m0, A:Integer, 1) {arrow} s({state[0]}, {state[1]}, {state[2]}) "
            "such that A:Integer >= 0 and A:Integer < 3 using QF_LIA ."
        )
        assert searched.ending == ("solution_bound" if expected else "exhausted")
        if expected:
            path = searched.path(searched.solutions[0])
            states = list(map(state_of, path))
            assert (depths[states[0]], states[-1], len(path)) == (0, state, depths[state] + 1)
            for before, after, visit in zip(states, states[1:], path[1:], strict=False):
                assert (visit.rule, after) in successors(rules, before)


def moves(rules, before, after, fresh):
    values = {"X": before[1], "Y": before[2], "T": fresh}
    return [
        z3.And(
            before[0] == MODES.index(source),
            after[0] == MODES.index(target),
            guard(**values),
            after[1] == x(**values),
            after[2] == y(**values),
        )
        for source, target, guard, x, y in rules
    ]


def shortest_by_unrolling(rules, mode, goal, bound):
    states = [(z3.Int(f"m{at}"), z3.Real(f"x{at}"), z3.Real(f"y{at}")) for at in range(bound + 1)]
    solver = z3.SimpleSolver()
    solver.add(states[0][0] == 0, states[0][1] >= 0, states[0][1] < 3, states[0][2] == 1)
    for at, state in enumerate(states):
        if at:
            solver.add(z3.Or(moves(rules, states[at - 1], state, z3.Real(f"t{at}"))))
        if solver.check(state[0] == MODES.index(mode), goal(X=state[1], Y=state[2], A=states[0][1])) == z3.sat:
            return at
    return None


@pytest.mark.parametrize("seed", range(10))
def test_real_searches_agree_with_bounded_model_checking(maude, seed):
    generator = Generator(seed, "Real")
    rules = generator.rules()
    maude.ask(generator.module(rules))
    for mode, fold in zip(MODES * 2, ["{fold}"] * 4 + [""] * 2, strict=True):
        goal = combine("{} and {}", "And({}, {})", generator.test(["X", "Y"], 0), generator.test(["X", "Y", "A"]))
        searched = maude.ask(
            f"{fold} smt-search [1, 4] s(m0, A:Real, 1/1) =>* s({mode}, X, Y) "
            f"such that A:Real >= 0/1 and A:Real < 3/1 and {goal.maude.replace('A', 'A:Real')} using QF_LRA ."
        )
        lengths = [len(searched.path(solution)) - 1 for solution in searched.solutions]
        assert next(iter(lengths), None) == shortest_by_unrolling(rules, mode, goal, 4)
        if searched.exhausted:
            assert shortest_by_unrolling(rules, mode, goal, 7) is None
        for path in map(searched.path, searched.solutions):
            states = [(z3.IntVal(MODES.index(m)), z3.RealVal(x), z3.RealVal(y)) for m, x, y in map(state_of, path)]
            solver = z3.SimpleSolver()
            solver.add(goal(X=states[-1][1], Y=states[-1][2], A=states[0][1]))
            for at, visit in enumerate(path[1:]):
                solver.add(moves(rules, states[at], states[at + 1], z3.Real(f"t{at}"))[int(visit.rule[1:])])
            assert solver.check() == z3.sat
