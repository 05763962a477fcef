"""The indexed, cached and incremental search for conflicts against a comparison of all pairs in all states."""

import asyncio
import random
from fractions import Fraction
from itertools import combinations, permutations, product

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.oracles.random_rules import DOMAIN, VARIABLES, rule_sets
from tests.oracles.values import UNSET, holds, plain, seeded, writes_of
from tests.sketch import call, rule
from workbench.checks.pairwise import candidate_pairs
from workbench.checks.partitions import partitioning
from workbench.checks.verifier import Verifier
from workbench.model.expressions import Var, variables_in
from workbench.model.footprints import reads, writes
from workbench.model.project import Project
from workbench.model.steps import Branch

PAIRED = ("state_conflict", "env_conflict", "state_cascade", "state_env_cascade")


def brute_force(rules, domain=DOMAIN):
    """Conflicts by variable, cascades by pair, and the rules that never fire."""
    clashes, cascades = set(), set()
    for a, b in combinations(sorted(rules, key=lambda each: each.id), 2):
        variables = list({*reads(a), *reads(b)})
        related = set(writes(a)) & {*writes(b), *reads(b)} or set(writes(b)) & set(reads(a))
        for values in product(domain, repeat=len(variables)) if related else ():
            state = dict(zip(variables, values, strict=True))
            enabled = {each: holds(each.when, state) for each in (a, b)}
            if all(enabled.values()):
                first, second = writes_of(a.then, state), writes_of(b.then, state)
                clashes |= {(a.id, b.id, var) for var in first if second.get(var, first[var]) != first[var]}
            for cause, other in permutations((a, b)):
                if enabled[cause] and not enabled[other] and holds(other.when, state | writes_of(cause.then, state)):
                    cascades.add((cause.id, other.id))
    dead = {
        each.id
        for each in rules
        for variables in [variables_in(each.when)]
        if not any(
            holds(each.when, dict(zip(variables, values, strict=True)))
            for values in product(domain, repeat=len(variables))
        )
    }
    return clashes, cascades, dead


def summary(report):
    assert not report.unverified
    listed = [each for each in report.findings if not each.folded]
    return (
        {(*each.rules, each.variable) for each in listed if each.kind.endswith("_conflict")},
        {each.rules for each in listed if each.kind.endswith("_cascade")},
        {each.rules[0] for each in listed if each.kind == "never_fires" and "never fires" in each.message},
    )


@seeded(40)
@given(rule_sets(4))
def test_findings_are_those_of_a_brute_force(pool, rules):
    report = call(pool, "check", Project(rules=rules))
    assert summary(report) == brute_force(rules)
    groups = partitioning(Project(rules=rules))
    group_of = {member: position for position, group in enumerate(groups) for member in group}
    assert all(len({group_of[member] for member in each.rules}) == 1 for each in report.findings if each.kind in PAIRED)


@seeded(15)
@given(rule_sets(3, 2))
def test_every_example_shows_its_finding(pool, rules):
    project = Project(rules=rules)
    by_id = {each.id: each for each in rules}
    for finding in call(pool, "check", project).findings:
        if finding.kind in PAIRED:
            trace = call(pool, "example", project, finding)
            state = {var: (value.kind, value.data) for var, value in trace.values_at(0).items()}
            cause, other = (by_id[each] for each in finding.rules)
            assert holds(cause.when, state)
            assert holds(other.when, state) == finding.kind.endswith("_conflict")
            assert len(trace.steps) == 3 or finding.kind.endswith("_conflict")


@seeded(8)
@given(rule_sets(8, 4), st.randoms(use_true_random=False))
def test_a_verifier_that_follows_edits_agrees_with_a_new_one(pool, rules, chance):
    async def edit_and_compare():
        verifier, current = Verifier(pool), list(rules[:2])
        for _ in range(8):
            fresh = replace(chance.choice(rules), id=f"r{chance.randrange(5)}")
            current = [each for each in current if each.id != fresh.id and chance.random() > 0.1] + [fresh]
            chance.shuffle(current)
            project = Project(rules=tuple(current))
            assert (await verifier.check(project)).findings == (await Verifier(pool).check(project)).findings

    asyncio.run(edit_and_compare())


@seeded(3)
@given(st.integers(0, 10**6))
def test_crowded_variables_withhold_exactly_the_rules_that_have_a_finding(pool, seed):
    chance = random.Random(seed)

    def test():
        low = chance.randrange(12)
        return chance.choice(
            [
                f"s.t > {low} and s.t <= {low + 1}",
                f"s.t == {low}",
                f"not (s.t < {low}) and s.t < {low + 1}",
                f"s.t == 'm{low % 3}'",
            ]
        ) + chance.choice(["", "", " and env.on", " and not env.on"])

    steps = ["hub.mode := 1", "hub.mode := 2", "hub.mode := 3", "s.t := 4", "env.on := true"]
    rules = [rule(f"r{serial}", test(), chance.choice(steps)) for serial in range(70)]
    domain = [plain(Fraction(half, 2)) for half in range(-1, 27)] + [("real", Fraction(whole)) for whole in range(13)]
    domain += [("text", f"m{serial}") for serial in range(3)] + [("boolean", True), UNSET]
    clashes, cascades, _ = _brute_force_over_two(rules, domain)
    report = call(pool, "check", Project(rules=tuple(rules)))
    listed_clashes, listed_cascades, _ = summary(report)
    assert listed_clashes <= clashes and listed_cascades <= cascades
    unlisted = {member for pair in (clashes - listed_clashes) | (cascades - listed_cascades) for member in pair[:2]}
    assert {
        member for each in report.findings if each.folded and each.kind in PAIRED for member in each.rules
    } == unlisted


def _brute_force_over_two(rules, domain):
    """The same answers as `brute_force`, for many rules that all read s.t and perhaps env.on."""
    reading, flag = variables_in(rule("", "s.t and env.on", "").when)
    clashes, cascades = set(), set()
    for values in product(domain, [("boolean", True), UNSET]):
        state = dict(zip((reading, flag), values, strict=True))
        enabled = {each.id: writes_of(each.then, state) for each in rules if holds(each.when, state)}
        for a, b in combinations(sorted(enabled), 2):
            clashes |= {(a, b, var) for var, value in enabled[a].items() if enabled[b].get(var, value) != value}
        for cause, written in enabled.items():
            cascades |= {
                (cause, each.id) for each in rules if each.id not in enabled and holds(each.when, state | written)
            }
    return clashes, cascades, set()


@seeded(8)
@given(rule_sets(10, 6))
def test_skipping_pairs_by_their_bounds_loses_no_finding(pool, monkeypatch, rules):
    summaries = []
    for few_pairs in (0, 1000):
        monkeypatch.setattr(candidate_pairs, "_FEW_PAIRS", few_pairs)
        summaries.append(summary(call(pool, "check", Project(rules=rules))))
    assert summaries[0] == summaries[1]


@seeded(12)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 4)), min_size=2, max_size=3))
def test_comparisons_between_variables_and_computed_writes(pool, picks):
    tests = [
        "a.x > b.x",
        "a.x == b.x",
        "a.x != b.x",
        "a.x <= b.x + 1",
        "a.x > 1",
        "b.x == 1",
        "not (a.x < b.x)",
        "a.x == 'on'",
    ]
    steps = ["a.x := b.x", "a.x := b.x + 1", "a.x := 1", "b.x := a.x", "b.x := b.x - 1"]
    rules = [rule(f"r{serial}", tests[test], steps[step]) for serial, (test, step) in enumerate(picks)]
    domain = [
        *DOMAIN,
        *(plain(Fraction(quarter, 4)) for quarter in range(-6, 14)),
        ("real", Fraction(0)),
        ("text", "more"),
    ]
    assert summary(call(pool, "check", Project(rules=tuple(rules)))) == brute_force(rules, domain)


@seeded(15)
@given(rule_sets(6, 6, written=[VARIABLES[0], *(Var("thing", "out", name) for name in "pqr")]))
def test_rules_with_many_branches_have_the_findings_of_a_brute_force(pool, drawn):
    def joined(parts):
        guarded = (Branch(each.when, each.then) for each in parts[1:])
        return replace(parts[0], then=(*parts[0].then, *guarded))

    rules = joined(drawn[:3]), joined(drawn[3:])
    assert summary(call(pool, "check", Project(rules=rules))) == brute_force(rules)
