"""Rewrites properties over calls. A call is a moment, and a property speaks of states, so some need a helper."""

from msgspec.structs import replace

from workbench.ir.lower.agents.call_tests import CallReadings
from workbench.ir.lower.agents.callers import is_set
from workbench.ir.lower.agents.step_marks import with_steps_marked
from workbench.language.printing import quote
from workbench.model.events import Becomes
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Calls,
    Compare,
    Expr,
    Not,
    Or,
    Var,
    all_of,
    any_of,
    negation,
    rewrite,
    variables_in,
    walk,
)
from workbench.model.footprints import Influence
from workbench.model.properties import Property
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Write
from workbench.model.tools import upper_bound


class CallClaims:
    def __init__(self, readings: CallReadings) -> None:
        self.variables: list[Variable] = []
        self.helpers: list[Rule] = []
        self._readings = readings
        self._watched: dict[Var, set[Var]] = {}  # What a helper must not see in the middle of a step, by its flag.

    def lowered(self, claim: Property) -> Property:
        if measured := upper_bound(claim):
            return self._bound(claim, measured)
        if claim.kind == "leads_to":
            tests = [node for node in walk(claim.response) if isinstance(node, Calls) and _is_plain(node)]
            premise = claim.condition
            if isinstance(premise, Calls) and _is_plain(premise) and all(t.tenant == premise.tenant for t in tests):
                return self._after_each_call(claim, premise)
            if tests:
                return self._with_later_calls(claim)
        return replace(claim, condition=self._read(claim.condition), response=self._read(claim.response))

    def marked(self, rule: Rule, influence: Influence) -> Rule:
        """An expanded rule, with the flags that keep the helpers from taking a passing value for a response."""
        for flag, watched in self._watched.items():
            if rule.is_automation and not watched.isdisjoint(influence.of_rule(rule)):
                rule = with_steps_marked(rule, flag)
        return rule

    def _read(self, condition: Expr) -> Expr:
        return self._readings.expression(condition, "")

    def _bound(self, claim: Property, measured: Calls) -> Property:
        """Rewrites an upper bound on calls, so that it also holds between two calls of one step."""
        reading = self._readings.measure(measured)
        test = self._read(rewrite(claim.condition, lambda node: reading if node == measured else node))
        if claim.kind != "always":
            return replace(claim, condition=any_of([test, self._readings.peak(measured, test)]))
        return replace(claim, condition=all_of([test, negation(self._readings.peak(measured, negation(test)))]))

    def _after_each_call(self, claim: Property, premise: Calls) -> Property:
        """Rewrites a `leads to` whose premise is a call.

        Each call of the premise asks for a response of its own, and asks no more once that has come.
        """

        def later(node: Expr) -> Expr:
            return replace(node, since=premise.of) if isinstance(node, Calls) and _is_plain(node) else node

        response = self._read(rewrite(claim.response, later))
        alternatives = claim.response.operands if isinstance(claim.response, Or) else (claim.response,)
        if all(isinstance(each, Calls) and _is_plain(each) for each in alternatives):  # Such a response lasts.
            return replace(claim, condition=self._read(premise), response=response)
        owed = self._readings.measure(premise, f" and unanswered for {quote(claim.id)}")
        if isinstance(owed, Compare) and isinstance(owed.left, Var):
            is_answered = all_of([owed, response])
            in_step = Var("monitor", "", f"in a step that bears on {quote(claim.id)}")
            self.variables.append(Variable(in_step, "boolean", initial=FALSE))
            self._watched[in_step] = set(variables_in(is_answered))
            # If a new call comes before the helper has run, the run in which the helper is first still shows it.
            trigger, settle = Becomes(all_of([is_answered, Not(is_set(in_step))])), Write(owed.left, FALSE)
            self.helpers.append(Rule(f"response of {quote(claim.id)}", then=(settle,), on=(trigger,), passive=True))
        return replace(claim, condition=owed, response=any_of([response, negation(owed)]))

    def _with_later_calls(self, claim: Property) -> Property:
        """Rewrites a `leads to` whose response counts later calls.

        Calls count only during a watch. It may begin at any moment, so some run begins it as the premise holds.
        """
        name = f"watching {quote(claim.id)}"
        watching, due = Var("monitor", "", name), Var("monitor", "", f"time for {name}")
        self.variables += [
            Variable(watching, "boolean", initial=FALSE),
            Variable(due, "boolean", initial=TRUE, input=True),
        ]
        self.helpers.append(Rule(name, is_set(due), (Write(watching, TRUE),), passive=True))

        def watched(node: Expr) -> Expr:
            if isinstance(node, Calls) and _is_plain(node):
                return self._readings.measure(node, f", once {name}", watching)
            return node

        response = self._read(rewrite(claim.response, watched))
        return replace(claim, condition=all_of([self._read(claim.condition), is_set(watching)]), response=response)


def _is_plain(calls: Calls) -> bool:
    return calls.measure == "called" and calls.since is None and calls.per is None
