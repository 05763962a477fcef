"""Rewrites properties over calls. A call is a moment, and a property speaks of states, so some need a helper."""

from typing import TypeGuard

from msgspec.structs import replace

from workbench.ir.lower.agents.call_tests import CallReadings
from workbench.ir.lower.agents.callers import choice, implied, is_set
from workbench.ir.lower.agents.limits import limited_calls
from workbench.ir.lower.agents.step_marks import with_steps_marked
from workbench.language.printing import quote, show
from workbench.model.edits.parts import parts_of
from workbench.model.events import Becomes
from workbench.model.expressions import (
    FALSE,
    TRUE,
    And,
    Calls,
    Expr,
    InState,
    Not,
    Or,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    rewrite,
    variables_in,
    walk,
)
from workbench.model.footprints import Influence
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Write
from workbench.model.tools import is_call_test


class CallClaims:
    def __init__(self, project: Project, readings: CallReadings) -> None:
        self.variables: list[Variable] = []
        self.helpers: list[Rule] = []
        self._machines = project.machines
        self._influence = Influence(project)
        self._readings = readings
        self._watched: dict[Var, set[Var]] = {}  # What a helper must not see in the middle of a step, by its flag.

    def lowered(self, claim: Property) -> Property:
        if any(map(is_call_test, parts_of(claim))):
            claim = replace(claim, wording=show(claim.response if claim.kind == "leads_to" else claim.condition))
        if claim.kind in ("always", "never", "reachable"):
            return replace(claim, condition=self._with_limits(claim.condition, outcome=claim.kind != "always"))
        if claim.kind == "leads_to":
            if _is_plain(claim.condition):
                return self._after_each_call(claim, claim.condition)
            if tests := list(filter(_is_plain, walk(claim.response))):
                return self._with_later_calls(claim, tests)
        return replace(claim, condition=self._read(claim.condition), response=self._read(claim.response))

    def marked(self, rule: Rule) -> Rule:
        """An expanded rule, with the flags that keep the helpers from taking a passing value for a response."""
        for flag, watched in self._watched.items():
            if rule.is_automation and not watched.isdisjoint(self._influence.of_rule(rule)):
                rule = with_steps_marked(rule, flag)
        return rule

    def _read(self, condition: Expr) -> Expr:
        return self._readings.expression(condition, "")

    def _with_limits(self, condition: Expr, outcome: bool) -> Expr:
        """Reads a condition. If more calls can give it that outcome, it is also tested inside a step."""
        condition = rewrite(condition, self._readings.as_costs)
        if isinstance(condition, Not):
            return negation(self._with_limits(condition.operand, not outcome))
        if isinstance(condition, Or if outcome else And):
            return type(condition)(tuple(self._with_limits(each, outcome) for each in condition.operands))
        if not (limited := limited_calls(condition, outcome)):
            return self._read(condition)
        sampled = [] if isinstance(condition, And | Or) else limited  # A sample is exact only for a limit on its own.
        test = self._read(rewrite(condition, lambda node: self._measured(node, sampled)))
        bound = [node for node in walk(condition) if _is_reading(node) and node not in limited]
        if outcome:
            return any_of([test, self._readings.peak(limited, bound, test)])
        return all_of([test, negation(self._readings.peak(limited, bound, negation(test)))])

    def _measured(self, node: Expr, limited: list[Calls]) -> Expr:
        return self._readings.measure(node) if isinstance(node, Calls) and node in limited else node

    def _after_each_call(self, claim: Property, premise: Calls) -> Property:
        """Rewrites a `leads to` whose premise is a call.

        Each call of the premise asks for a response of its own, and asks no more once that has come. A run follows
        one of them, which a free choice picks: there may be no state between two in which none is owed a response.
        """
        name = quote(claim.id)
        # A level-triggered rule is sure to fire if it can change something. An input keeps that from forcing a choice.
        may_pick = self._flag(Var("monitor", "", f"time to pick a call for {name}"), initial=TRUE, is_input=True)
        picks = {
            site: all_of([is_set(may_pick), is_set(self._flag(choice(f"pick of call {serial} for {name}")))])
            for serial, site in enumerate(self._readings.sites_of(premise), 1)
        }
        picked = self._readings.measure(premise, f" and picked for {name}", picks.__getitem__)
        response = self._counting_once(claim.response, f" after the call picked for {name}", picked)
        alternatives = claim.response.operands if isinstance(claim.response, Or) else (claim.response,)
        if picked == FALSE or all(map(_is_plain, alternatives)):  # Such a response lasts.
            return replace(claim, condition=picked, response=response)
        answered = self._flag(Var("monitor", "", f"the call for {name} is answered"))
        in_step = self._flag(Var("monitor", "", f"in a step that bears on {name}"))
        watched = self._watched[in_step] = {*variables_in(picked), *variables_in(response)}
        is_seen = [Not(is_set(in_step)), *map(Not, self._hidden_choices(response, watched))]
        trigger = Becomes(all_of([picked, response, *is_seen]))
        self.helpers.append(Rule(f"response of {name}", then=(Write(answered, TRUE),), on=(trigger,), passive=True))
        owed = all_of([picked, Not(is_set(answered))])
        return replace(claim, condition=owed, response=any_of([response, is_set(answered)]))

    def _hidden_choices(self, response: Expr, watched: set[Var]) -> list[InState]:
        """The choices in which a machine may have the response half made. Only one that names a choice sees any."""
        named = {node for node in walk(response) if isinstance(node, InState)}
        choices = [
            InState(each.id, state.id)
            for each in self._machines
            if watched.intersection(self._influence.of_machine(each))
            or each.agent
            or any(test.machine == each.id for test in named)
            for state in each.states
            if state.kind == "choice"
        ]
        return choices if named.isdisjoint(choices) else []

    def _with_later_calls(self, claim: Property, tests: list[Calls]) -> Property:
        """Rewrites a `leads to` whose response counts later calls.

        Calls count only during a watch. It begins before the first of them or just after any, and the premise counts
        only until it has seen one. An input says when it begins, and so no choice is forced on a rule.
        """
        name = f"watching {quote(claim.id)}"
        begun, missed = (self._flag(Var("monitor", "", each)) for each in (name, f"a call before {name}"))
        early = is_set(self._flag(Var("monitor", "", f"{name} from the start"), initial=None, is_input=True))
        watching = any_of([is_set(begun), all_of([early, Not(is_set(missed))])])
        response = self._counting_once(claim.response, f", once {name}", watching)
        sites = dict.fromkeys(site for test in tests for site in self._readings.sites_of(test))
        for serial, site in enumerate(sites, 1):
            begins = all_of([Not(early), is_set(self._flag(choice(f"{name} after call {serial}")))])
            begin = Write(begun, TRUE)
            self._readings.add_last(site, [implied(watching, [begin], [Write(missed, TRUE), implied(begins, [begin])])])
        seen = self._counting_once(any_of(tests), f", once {name}", watching)
        condition = all_of([self._read(claim.condition), watching, negation(seen)])
        return replace(claim, condition=condition, response=any_of([response, Not(watching)]))

    def _counting_once(self, response: Expr, suffix: str, begun: Expr) -> Expr:
        """Reads a response, whose plain tests of calls count only those before which the condition held."""

        def later(node: Expr) -> Expr:
            return self._readings.measure(node, suffix, lambda site: begun) if _is_plain(node) else node

        return self._read(rewrite(response, later))

    def _flag(self, var: Var, initial: Value | None = FALSE, is_input: bool = False) -> Var:
        self.variables.append(Variable(var, "boolean", initial=initial, input=is_input))
        return var


def _is_plain(test: Expr) -> TypeGuard[Calls]:
    return isinstance(test, Calls) and test.measure == "called" and test.since is None and test.per is None


def _is_reading(node: Expr) -> bool:
    return isinstance(node, Var | InState) or is_call_test(node)
