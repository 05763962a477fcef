"""Puts questions about rules to `maude/conflicts.maude`."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import count

from msgspec.structs import replace

from workbench.engine.branch_partition import independent_parts
from workbench.engine.candidates import Candidates
from workbench.engine.differences import BeyondDifferencesError, solve_differences
from workbench.engine.maude.encoding import Encoder, bindings_in, domains_term, nest, rational, term_of
from workbench.engine.maude.interpreter import Tree, evaluate, items
from workbench.ir.lower.branch_chaining import chained
from workbench.model.expressions import Compare, Value, number, walk
from workbench.model.jurisdictions import EU, EU_MEMBERS
from workbench.model.plain import Argument, Call, Granted, PlainStep
from workbench.model.rules import Variable
from workbench.model.steps import Approval, Branch
from workbench.workers.conflicts import Answer, ConflictQuestion, Examine, Hit, NumberedRule, numbered


class RuleEncoder(Encoder):
    """Encodes rules as terms for `conflicts.maude`.

    Also encodes the steps that change no variable. Calls and arms are numbered in reading order.
    """

    def parts(self, rule: NumberedRule, selections: Iterable[Iterable[int]]) -> list[str]:
        """The rule with only the steps at some positions, for each selection."""
        self._calls, self._arms = count(), count()
        when, steps = self.expression(rule.when), [self.step(step) for step in rule.then]
        bodies = (nest("seq", [steps[at] for at in each if steps[at]], "skip") for each in selections)
        return [f"rule({when},{body},{rule.priority},{rule.authority})" for body in bodies]

    def step(self, step: PlainStep) -> str:
        if isinstance(step, Argument):
            return f"argument({self.index(step.key)},{self.expression(step.value)})"
        if isinstance(step, Granted):
            return f"grant({self.index(step.capability)},{self.value(Value('text', step.shape))})"
        if isinstance(step, Call):
            impact = "highImpact" if step.high_impact else "ordinary"
            return f"call({next(self._calls)},{impact},{self.place(step.jurisdiction)})"
        if isinstance(step, Branch):
            first, second = next(self._arms), next(self._arms)
            then, otherwise = self.steps(step.then), self.steps(step.otherwise)
            return f"branch({self.expression(step.condition)},seq(arm({first}),{then}),seq(arm({second}),{otherwise}))"
        return "approval" if isinstance(step, Approval) else super().step(step)

    def place(self, code: str) -> str:
        code = code.strip().lower()
        serial = self.value(Value("jurisdiction", code)).removeprefix("t")
        return "eu" if code == EU else ("member" if code in EU_MEMBERS else "country") + serial


def examine(job: Examine) -> list[Answer]:
    return [_ConflictCheck(question, job.jurisdictions).answer() for question in job.questions]


class _ConflictCheck:
    def __init__(self, question: ConflictQuestion, jurisdictions: tuple[str, ...] | None) -> None:
        declarations = {each.var: each for each in question.declarations}
        self.encoder = encoder = RuleEncoder(declarations)
        for position in range(question.variables):
            encoder.index(numbered(position))
        candidates = Candidates(declarations, tell_copies_apart=True)
        for rule in question.rules:
            candidates.add_condition(rule.when)
            candidates.add_steps(rule.then)
        self.domains = {encoder.index(var): candidates.terms(var, encoder) for var in candidates.read}
        self.claims = nest("claims", self._claims(question, jurisdictions), "nothing")

    def _claims(self, question: ConflictQuestion, jurisdictions: tuple[str, ...] | None) -> list[str]:
        encoder, rules = self.encoder, question.rules
        if question.kind == "overlap":
            return [f"overlap({','.join(encoder.expression(rule.when) for rule in rules)})"]
        if question.kind == "together":  # A question about one rule is also about each of its arms.
            rules = tuple(replace(rule, then=chained(rule.then)) for rule in rules)
        apart = independent_parts(rules)
        if question.kind == "alone":
            parts = encoder.parts(rules[0], (own for (own,) in apart))
            allowed = nest("places", [encoder.place(code) for code in jurisdictions or ()], "nowhere")
            allowed = "anywhere" if jurisdictions is None else allowed
            levels = nest("oneOf", [encoder.value(level) for level in _authority_levels(question)], "noValue")
            return [f"alone({part},{allowed},{question.authority_at or 0},{levels})" for part in parts]
        (*firsts, first), (*seconds, second) = (
            encoder.parts(rule, [*(each[owner] for each in apart), range(len(rule.then))])
            for owner, rule in enumerate(rules)
        )
        return [*map("together({},{})".format, firsts, seconds), f"covering({first},{second})"]

    def answer(self) -> Answer:
        hits: dict[Tree, Hit] = {}
        for verdict, label, cases in self._decide(self.domains):
            if label not in hits or not hits[label].certain:
                hit = self._settle(verdict, label, items(cases, "cases", "noCase"))
                if hit:
                    hits[label] = hit
        return tuple(hits.values())

    def _decide(self, domains: dict[int, list[str]]) -> tuple[Tree, ...]:
        return items(evaluate(f"decide({self.claims},{domains_term(domains.items())})"), "claims", "nothing")

    def _settle(self, verdict: str, label: Tree, cases: tuple[Tree, ...]) -> Hit | None:
        """Turns Maude's cases for a claim into a hit, or none.

        A claim is `shown` by one case that is possible, and `refuted` stands if none is.
        """
        hit = Hit(label[1], label[2] == "second", rational(label[3]))
        undecided = False
        for case in cases:
            if _has_unknowns(case):
                case = self._made_concrete(verdict, label, case)
            if case == "undecided":
                undecided = True
            elif case is not None:
                return self._with_example(hit, case) if verdict == "shown" else None
        if undecided:
            return Hit(hit.topic, hit.by_second, hit.subject, certain=False)
        return hit if verdict == "refuted" else None

    def _made_concrete(self, verdict: str, label: Tree, case: Tree) -> Tree:
        """Gives a case exact amounts: a solver proposes them, and Maude confirms the claim with them."""
        chosen = dict(bindings_in(case[3]))
        unknowns = {
            index: self.encoder.declarations.get(numbered(index), Variable(numbered(index)))
            for index, value in chosen.items()
            if isinstance(value[-1], tuple)
        }
        try:
            amounts = solve_differences(case[1], unknowns)
        except BeyondDifferencesError:
            from workbench.engine import smt

            try:
                amounts = smt.solve(case[1], unknowns)
            except smt.UndecidableError:
                return "undecided"
        if amounts is None or verdict == "refuted":
            return None if amounts is None else case
        fixed = {index: [term_of(value)] for index, value in chosen.items()}
        for index, amount in amounts.items():
            value = Value("real", Fraction(amount)) if chosen[index][0] == "r" else number(amount)
            fixed[index] = [self.encoder.value(value)]
        confirmed = (cases for _, again, cases in self._decide(self.domains | fixed) if again == label)
        return next((each for each in confirmed if each[0] == "case" and not _has_unknowns(each)), "undecided")

    def _with_example(self, hit: Hit, case: Tree) -> Hit:
        decode = self.encoder.decode
        values = tuple(decode(value) for _, value in bindings_in(case[2]))
        witness = tuple((index, decode(value)) for index, value in reversed(bindings_in(case[3])))
        return Hit(hit.topic, hit.by_second, hit.subject, values, witness)


def _has_unknowns(case: Tree) -> bool:
    return any(isinstance(value[-1], tuple) for _, value in bindings_in(case[3]))


def _authority_levels(question: ConflictQuestion) -> list[Value]:
    if question.authority_at is None:
        return []
    level = numbered(question.authority_at)
    tested = [node.right for node in walk(question.rules[0].when) if isinstance(node, Compare) and node.left == level]
    return list(dict.fromkeys([number(0), *(each for each in tested if isinstance(each, Value))]))
