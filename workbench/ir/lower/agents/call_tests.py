"""Turns tests of calls, approvals, capabilities, authority and budgets into tests of variables.

Each test that is read leaves behind the steps that keep its variable up to date, at the calls that bear on it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import ceil, floor
from typing import TypeAlias

from msgspec.structs import replace

from workbench.ir.lower.agents.approvals import ApprovalState, Holding
from workbench.ir.lower.agents.call_counters import ZERO, Flag, RecentCalls, SampledTotal, Total, threshold
from workbench.ir.lower.agents.call_sites import Site
from workbench.ir.lower.agents.callers import Bookkeeping, Cast, implied, is_set, provided
from workbench.ir.lower.agents.costs import charged, is_never_negative
from workbench.ir.lower.agents.obligations import Obligation
from workbench.language.printing import show
from workbench.model.edits.parts import parts_of
from workbench.model.expressions import (
    APPROVAL_TESTS,
    FALSE,
    MIRRORED,
    TRUE,
    And,
    CallFilter,
    Calls,
    Compare,
    Expr,
    InState,
    Predicate,
    ToolSet,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
    rewrite,
    variables_in,
    walk,
)
from workbench.model.footprints import Influence
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.model.steps import Approval, Ask, Grant, Revoke, Step, Write
from workbench.model.tools import ApprovalClass

Tally: TypeAlias = Flag | Total | RecentCalls
# Steps are made last, when it is known how far each sum must count.
Update: TypeAlias = Callable[[], list[Step]]
SiteTest: TypeAlias = Callable[[Site], Expr]


def _always(site: Site) -> Expr:
    return TRUE


class CallReadings:
    """Translates tests of calls into tests of variables.

    Read the tests of rules and machines first, with the scope `ledger`, and then those of properties.
    """

    def __init__(self, project: Project, cast: Cast, sites: Sequence[Site]) -> None:
        self.scope: Bookkeeping = "ledger"
        self.approvals: dict[tuple[str, str], ApprovalState] = {}
        self._cast, self._sites = cast, sites
        self._declarations, self._machines, self._influence = project.variables, project.machines, Influence(project)
        self._classes = {each.name: each for each in project.approvals}
        self._tested = approvals_tested((project.rules, project.machines, project.tools))
        self._budgets = {tool.budget for tool in project.tools}
        self._levels = {each.name: each.authority for each in project.tenants if each.authority is not None}
        self._capabilities = _first_capabilities(project, cast)
        self._regranted = {
            Var("capability", caller.agent.tenant, step.capability)
            for caller in cast.callers
            for step in caller.steps()
            if isinstance(step, Grant | Revoke)
        }
        self._tallies: dict[str, Tally] = {}
        self._totals: dict[Var, Total] = {}
        self._shadows: list[Variable] = []
        self._updates: dict[Site, list[Update]] = defaultdict(list)

    def variables(self) -> Iterator[Variable]:
        for var, first in self._capabilities.items():
            if var in self._regranted:
                yield Variable(var, "boolean", initial=first)
        yield from (each for state in self.approvals.values() for each in state.variables)
        yield from (each for tally in self._tallies.values() for each in tally.variables)
        yield from self._shadows

    def approval(self, category: str, tenant: str) -> ApprovalState:
        if (category, tenant) not in self.approvals:
            declared = self._classes.get(category) or ApprovalClass(category)
            scope: Bookkeeping = "ledger" if category in self._tested else "monitor"
            self.approvals[category, tenant] = ApprovalState(declared, tenant, self._cast, scope)
        return self.approvals[category, tenant]

    def updates(self, site: Site) -> list[Step]:
        """The steps that update the counters at a call.

        A test was registered after those inside it. It is updated before them, and so sees the earlier calls.
        """
        return [step for update in reversed(self._updates[site]) for step in update()]

    def add_last(self, site: Site, steps: Sequence[Step]) -> None:
        """Adds steps that follow all the updates at a call."""
        self._updates[site].insert(0, lambda: list(steps))

    def sites_of(self, calls: Calls) -> list[Site]:
        return [site for site in self._sites if site.is_among(calls.of, calls.tenant)]

    def expression(self, expression: Expr, tenant: str) -> Expr:
        lowered = rewrite(expression, partial(self.node, tenant=tenant))
        self.note_uses([lowered])
        return lowered

    def node(self, node: Expr, tenant: str) -> Expr:
        """Translates one node, for `rewrite`, whose result must then go through `note_uses`."""
        if isinstance(node, Predicate):
            return self._predicate(node, node.tenant or tenant)
        if isinstance(node, Calls) and (node.per is None or node.measure == "called"):
            return self.measure(replace(node, tenant=node.tenant or tenant))
        if isinstance(node, Compare) and isinstance(node.right, Calls):
            node = Compare(MIRRORED[node.operator], node.right, node.left)
        if isinstance(node, Compare) and isinstance(node.left, Calls) and isinstance(node.right, Value):
            return self._rate(node, replace(node.left, tenant=node.left.tenant or tenant), node.right)
        return node

    def as_costs(self, test: Expr) -> Expr:
        """A test of a budget that tools name, as two bounds on their cost. Any other test stays as it is."""
        match test:
            case Predicate("budget_within", tenant, (name, low, high)) if name.data in self._budgets:
                spent = Calls("cost", CallFilter((ToolSet("budget", name.data),)), tenant=tenant)
                return And((Compare(">=", spent, low), Compare("<=", spent, high)))
        return test

    def note_uses(self, expressions: Iterable[Expr]) -> None:
        for expression in expressions if self._totals else ():
            for test in (node for node in walk(expression) if isinstance(node, Compare)):
                for var in self._totals.keys() & variables_in(test):
                    self._totals[var].tell_apart(threshold(test, var))
            untested = rewrite(expression, lambda node: TRUE if isinstance(node, Compare) else node)
            for var in self._totals.keys() & variables_in(untested):
                self._totals[var].tell_apart(None)

    def measure(self, calls: Calls, suffix: str = "", only_if: SiteTest = _always) -> Expr:
        """The expression for a test, count or cost of calls.

        A suffix gives it a variable of its own. With `only_if`, a test sees only the calls at which that holds.

        A sum over a period is a sampled one.
        """
        if calls.measure == "called" and calls.per is not None:
            return self._at_least(replace(calls, measure="calls"), 1)
        var = self._variable(calls, suffix)
        if calls.measure == "called":
            return self._kept(Flag(var), calls, only_if) or FALSE
        whole = calls.measure == "calls"
        total = Total(var, whole) if calls.per is None else SampledTotal(var, whole, calls.per)
        return self._kept(total, calls) or ZERO

    def peak(self, limited: Sequence[Calls], bound: Sequence[Expr], excess: Expr) -> Expr:
        """Whether the excess has held after some call, if a later call of the same step can take it back.

        The bound is all else that the excess reads. If the step can change that too, nothing says which value counts.
        """
        counted = dict.fromkeys(site for calls in limited for site in self.sites_of(calls))
        undoing = [site for calls in limited for site in self._undoing(calls)]
        sites = [site for site in counted if any(site.may_share_a_step(other) for other in undoing)]
        if not sites or isinstance(excess, Value):
            return FALSE
        flag = Flag(Var("monitor", "", f"{show(excess)} after some call"))
        if self._tallies.setdefault(flag.var.name, flag) is flag:
            doubt = Unknown("which bound of a limit counts inside a step that changes it")
            for site in sites:
                is_moved = any(self._may_change(site, each) for each in bound)
                self.add_last(site, provided(all_of([excess, doubt]) if is_moved else excess, *flag.add(TRUE)))
        return flag.reading

    def breach(self, obligation: Obligation) -> Expr:
        """The condition that the obligation has been broken."""
        tenant = obligation.caller.agent.tenant
        flag = self._tallies[obligation.title] = Flag(Var("monitor", tenant, f"fault in {obligation.title}"))
        forbidden, classes, tool = obligation.forbidden, obligation.excused_by, obligation.tool
        # A tool with a class of its own says which calls use up an approval. Of any other, each call does.
        using = forbidden if tool.approval or not classes else CallFilter(forbidden.tools)
        agents = {obligation.caller.agent, *self._cast.askers(classes)}
        for site in (site for site in self._sites if site.is_among(using, tenant)):
            if site.caller is obligation.caller and site.tool == tool:
                is_forbidden = TRUE if using is forbidden else self._condition(site, forbidden.where)
                self._follow(site, using, classes, flag.var, partial(provided, is_forbidden, *flag.add(TRUE)))
            elif classes and site.tool.approval == tool.approval and site.caller.agent in agents:
                self._follow(site, using, classes, flag.var, list)  # It can use up what would excuse the call.
        return flag.reading

    def _restarts(self, calls: Calls) -> list[Site]:
        return [site for site in self._sites if calls.since and site.is_among(calls.since, calls.tenant)]

    def _undoing(self, calls: Calls) -> list[Site]:
        refunds = (site for site in self.sites_of(calls) if calls.measure == "cost" and not is_never_negative(site))
        return [*self._restarts(calls), *refunds]

    def _may_change(self, site: Site, reading: Expr) -> bool:
        """Whether a step that makes the call can change what is read."""
        if isinstance(reading, Calls):
            return any(map(site.may_share_a_step, (*self.sites_of(reading), *self._restarts(reading))))
        if isinstance(reading, InState):
            return site.caller.rule is None
        changed = (
            self._influence.of_rule(site.caller.rule)
            if site.caller.rule
            else [var for each in self._machines for var in self._influence.of_machine(each)]
        )
        return not isinstance(reading, Var) or reading in changed

    def _predicate(self, test: Predicate, tenant: str) -> Expr:
        first = test.arguments[0]
        if test.name in APPROVAL_TESTS:
            tenants = [tenant] if tenant else self._cast.tenants
            return any_of(self.approval(first.data, each).test(test.name) for each in tenants)
        if (bounds := self.as_costs(test)) is not test:
            return rewrite(bounds, partial(self.node, tenant=tenant))
        if test.name.startswith("authority") and tenant in self._levels:
            return TRUE if self._levels[tenant] >= first.data else FALSE
        # A variable that nothing writes would be an input.
        if test.name.startswith("capability") and (var := Var("capability", tenant, first.data)) not in self._regranted:
            return self._capabilities.get(var) or replace(test, tenant=tenant)
        return replace(test, tenant=tenant)

    def _rate(self, test: Compare, calls: Calls, limit: Value) -> Expr:
        """A comparison of the number of calls in the last period with a constant."""
        reached, passed = (partial(self._at_least, calls, size) for size in (ceil(limit.data), floor(limit.data) + 1))
        if test.operator in ("==", "!="):
            equal = all_of([reached(), negation(passed())])
            return equal if test.operator == "==" else negation(equal)
        bound = reached() if test.operator in ("<", ">=") else passed()
        return negation(bound) if test.operator[0] == "<" else bound

    def _at_least(self, calls: Calls, size: int) -> Expr:
        assert calls.per is not None
        if size <= 0:
            return TRUE
        return self._kept(RecentCalls(self._variable(calls, f" up to {size}"), size, calls.per), calls) or FALSE

    def _variable(self, calls: Calls, suffix: str) -> Var:
        shown = replace(calls, tenant="") if self._cast.tenants == [calls.tenant] else calls
        return Var(self.scope, "", show(shown) + suffix)

    def _kept(self, tally: Tally, calls: Calls, only_if: SiteTest = _always) -> Expr | None:
        """The tally's reading, or None if no call of the project can count."""
        if known := self._tallies.get(tally.var.name):
            return known.reading
        sites = [site for site in self.sites_of(calls) if calls.measure != "cost" or site.tool.cost is not None]
        if not sites:
            return None
        self._tallies[tally.var.name] = tally
        if all(site.is_surely_excused(calls.of, _listed(calls.of.without), self._cast) for site in sites):
            return tally.reading  # It keeps its first value.
        if isinstance(tally, Total):
            self._totals[tally.var] = tally
        # Reading every test first puts the tests inside this one before all of its own updates.
        amounts = [self._amount(site, calls, tally) for site in sites]
        for site in sites:
            self._condition(site, calls.of.where)
        for site in self._restarts(calls):
            assert calls.since is not None
            self._follow(site, calls.since, _listed(calls.since.without), tally.var, tally.reset, "its restart")

        def added(site: Site, amount: Expr) -> list[Step]:
            declarations = (*self._declarations, *(each for total in self._totals.values() for each in total.variables))
            return provided(only_if(site), *charged(site, amount, declarations, tally.add))

        for site, amount in zip(sites, amounts, strict=True):
            self._follow(site, calls.of, _listed(calls.of.without), tally.var, partial(added, site, amount))
        return tally.reading

    def _amount(self, site: Site, calls: Calls, tally: Tally) -> Expr:
        if calls.measure != "cost" or site.tool.cost is None:
            return number(1)
        cost = self._condition(site, site.tool.cost)
        if isinstance(tally, Total) and not is_never_negative(site):
            tally.tell_apart(None)  # It may fall again.
        return cost

    def _condition(self, site: Site, condition: Expr) -> Expr:
        return self.expression(site.bound(condition), site.caller.agent.tenant)

    def _follow(
        self, site: Site, calls: CallFilter, classes: Sequence[str], var: Var, steps: Update, role: str = "it"
    ) -> None:
        """At the site, take the steps if the filter's condition holds and no approval of the classes covers the call.

        The filter keeps its own record of the approvals that it has seen used, since the tool may not use them up.
        """
        condition = self._condition(site, calls.where)
        covers = []
        for category in classes:
            state = self.approval(category, site.caller.agent.tenant)
            covers += [(each, self._shadow(state, each, var, role)) for each in state.holdings(site.caller)]

        def update() -> list[Step]:
            taken = steps()
            for holding, unused in reversed(covers):
                taken = [implied(all_of([holding.valid, is_set(unused)]), (Write(unused, FALSE),), tuple(taken))]
            return provided(condition, *taken)

        self._updates[site].append(update)

    def _shadow(self, state: ApprovalState, holding: Holding, var: Var, role: str) -> Var:
        unused = Var(var.scope, holding.held.owner, f"{var.name}: {holding.held.name} is unused by {role}")
        if Write(unused, TRUE) not in state.on_grant.setdefault(holding, []):
            state.on_grant[holding].append(Write(unused, TRUE))
            self._shadows.append(Variable(unused, "boolean", initial=FALSE))
        return unused


def approvals_tested(piece: object) -> set[str]:
    """The classes of approval that conditions in a piece of the model speak of."""
    classes = set()
    for part in parts_of(piece):
        if isinstance(part, Predicate) and part.name in APPROVAL_TESTS:
            classes.add(part.arguments[0].data)
        elif isinstance(part, CallFilter) and part.without:
            classes.add(part.without)
    return classes


def refusable_classes(project: Project, cast: Cast) -> set[str]:
    """The classes of approval that may be refused. One of which nothing more is said is given, as in rule JSON."""
    asking = Ask | Approval if project.tools or project.approvals else Ask
    asked = {step.category for caller in cast.callers for step in caller.steps() if isinstance(step, asking)}
    return asked | approvals_tested((project.rules, project.machines, project.properties))


def _first_capabilities(project: Project, cast: Cast) -> dict[Var, Value]:
    """A capability that a tool or a tenant names is held from the start, or only once it is granted."""
    needed = {tool.capability for tool in project.tools if tool.capability}
    first = {Var("capability", tenant, name): FALSE for tenant in cast.tenants for name in sorted(needed)}
    return first | {Var("capability", each.name, name): TRUE for each in project.tenants for name in each.capabilities}


def _listed(category: str) -> tuple[str, ...]:
    return (category,) if category else ()
