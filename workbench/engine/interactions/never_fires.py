"""Triggers, conditions and branches of automations that cannot hold when they are read."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.engine.abstraction.daytime import Anchor, Daytime
from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.engine.abstraction.system import System
from workbench.engine.candidates import Candidates
from workbench.engine.interactions.findings import Ledger
from workbench.ir.footprint import Footprint
from workbench.ir.lower.calendar import origin_of
from workbench.ir.lower.control_flow import BasicBlock, ControlFlow, Fork, Node, Point, walk_nodes
from workbench.ir.lower.home.wording import branch_name
from workbench.ir.lower.runs import data_of
from workbench.ir.lower.triggers import among
from workbench.language.printing import in_sentence, show_variable
from workbench.model.events import DAY, TIMED_OUT, At, Becomes, Change, Event, Trigger, trigger_variables
from workbench.model.expressions import FALSE, TRUE, UNSET, Expr, Var, variables_in
from workbench.model.refs import Ref
from workbench.model.rules import Variable

_EFFORT = 40_000
_MOST_CASES = 40
_NO_ANSWER = (
    "unavailable",
    "unknown",
)  # Even a helper has these while it is reloaded, so a guard against them is fine.


class Situation:
    """A valuation, with the moment of the calendar that it is at."""

    def __init__(self, case: Valuation, anchor: Anchor | None) -> None:
        self.case = case
        self.anchor = anchor


def find_dead_parts(ledger: Ledger) -> None:
    system, graph = ledger.system, ledger.system.graph
    outside = [each for each in system.roots if not each.timer]
    reachable = {each.rule for each in graph.downstream(outside)}
    declarations = {var: _with_no_answer(each) for var, each in system.declarations.items()}
    for automation in system.sources.automations.each.values():
        rule, party = automation.rule, [Ref("rule", automation.rule.id)]
        if ledger.is_late or rule.origin or rule.passive or (rule.gaps and not rule.on):
            continue
        try:
            told = list(_DeadParts(system, automation.flow, declarations).messages())
        except EffortError:
            continue
        watched = [var for var in trigger_variables(rule.on) if var not in system.inputs]
        if not told and watched and rule.id not in reachable:
            told = [
                f"{in_sentence(rule.title)} never runs: only rules change {show_variable(watched[0])}, and nothing "
                "makes them meet its trigger. If it can also change by hand, declare it as an input."
            ]
        for message in dict.fromkeys(told):
            ledger.add("never_fires", message, party)


class _DeadParts:
    """Finds the triggers, conditions and branches that cannot hold.

    Each guard is tried together with the trigger and the guards around it. What may have changed since is free.
    """

    def __init__(self, system: System, flow: ControlFlow, declarations: dict[Var, Variable]) -> None:
        self._system = system
        self._flow = flow
        self._declarations = declarations
        self._rule = flow.rule
        self._title = in_sentence(flow.rule.title)
        self._facts = [self._fact(each) for each in flow.rule.on]
        self._is_judged: dict[int, bool] = {}
        forks = (node for node in walk_nodes(flow.body) if isinstance(node, Fork) and self._matters(node))
        conditions = [flow.when, *self._facts, *(each.condition for each in forks)]
        self._read = {var for each in (flow.when, *conditions[1 + len(self._facts) :]) for var in variables_in(each)}
        candidates = Candidates(declarations, tell_copies_apart=False)
        for condition in conditions:
            candidates.add_condition(condition)
        self._evaluator = Evaluator(system.network.encoder, declarations, candidates, lambda var: None, ())
        self._evaluator.most_effort = _EFFORT
        self._daytime = Daytime(self._evaluator, conditions if system.sources.calendar.read else (), ())

    def messages(self) -> Iterator[str]:
        rule = self._rule
        triggered = [each for pair in zip(rule.on, self._facts, strict=True) for each in self._triggered(*pair)]
        if rule.on and not triggered:
            yield f"{self._title} never runs: nothing can meet its trigger."
        elif admitted := self._split(self._flow.when, triggered or [Situation(Valuation({}), None)])[0]:
            yield from self._walk(self._flow.body, admitted)
        else:
            yield f"{self._title} never runs: its condition cannot hold{' when it is triggered' * bool(rule.on)}."

    def _fact(self, trigger: Trigger) -> Expr:
        """What holds as the trigger fires."""
        if isinstance(trigger, Becomes):
            return self._flow.trigger_condition(trigger.condition)
        if not isinstance(trigger, Change):
            return TRUE
        declared = self._declarations.get(trigger.variable)
        if (
            declared
            and declared.type == "enumeration"
            and trigger.source
            and set(trigger.source).isdisjoint(declared.listed)
        ):
            return FALSE
        left = trigger.source if len(trigger.source) == 1 else ()
        return among(trigger.variable, trigger.target, (*trigger.not_target, *left))

    def _triggered(self, trigger: Trigger, fact: Expr) -> list[Situation]:
        evaluator, case = self._evaluator, Valuation({})
        given = data_of(trigger)
        for local, temporary in self._flow.locals.items():
            is_open = (
                local.scope == "local" or local == TIMED_OUT or (isinstance(trigger, Event) and local.owner == "event")
            )
            if (value := given.get(local, None if is_open else UNSET)) is not None:
                case.values[evaluator.slot(temporary)] = evaluator.encoder.value(value)
        anchor = Anchor(origin_of(trigger), trigger.seconds % DAY) if isinstance(trigger, At) else None
        if anchor:
            self._daytime.place(case, anchor)
        situations = self._split(fact, [Situation(case, anchor)])[0]
        swayed = [var for var in variables_in(fact) if var in self._read and self._is_swayed(var)]
        return self._forgetting(swayed, situations)

    def _is_swayed(self, var: Var) -> bool:
        """Whether a rule may write the variable between its change and the condition."""
        graph = self._system.graph
        writers = graph.providers.get(var, ())
        following = graph.downstream((each for writer in writers for each in graph.successors(writer)), at_once=True)
        return any((each in following or each.kind == "lazy") for each in writers)

    def _walk(self, nodes: Sequence[Node], situations: list[Situation]) -> Iterator[str]:
        last = max((at for at, node in enumerate(nodes) if isinstance(node, Fork) and self._matters(node)), default=-1)
        for node in nodes[: last + 1]:
            if isinstance(node, Fork) and self._matters(node):
                holding, failing = self._split(node.condition, situations)
                if not holding and node.source.then and not node.source.implied:
                    yield self._never_taken(node)
                hidden = [each for each in node.otherwise if isinstance(each, Fork) and not each.source.implied]
                if holding and not failing and len(hidden) == len(node.otherwise) == 1:
                    yield self._never_taken(hidden[0])
                for side, inside in ((node.then, holding), (node.otherwise, failing)):
                    yield from self._walk(side, inside) if inside else ()
            inner = list(walk_nodes([node]))
            if any(isinstance(each, Point) for each in inner):
                kept = [
                    self._evaluator.slot(var)
                    for local, var in self._flow.locals.items()
                    if local.scope != "local" and local != TIMED_OUT
                ]
                values = (
                    {slot: each.case.values[slot] for slot in kept if slot in each.case.values} for each in situations
                )
                situations = [
                    Situation(Valuation(dict(each)), None) for each in {tuple(each.items()): 0 for each in values}
                ]
            else:
                steps = (step for each in inner if isinstance(each, BasicBlock) for step in each.steps)
                situations = self._forgetting(list(Footprint.of((), (), steps).written), situations)

    def _never_taken(self, fork: Fork) -> str:
        return f"In {self._title}, {branch_name(fork.source.condition, self._rule.then)} is never taken."

    def _matters(self, fork: Fork) -> bool:
        """Whether it is, or holds, a branch that the author wrote in this rule."""
        if id(fork) not in self._is_judged:
            inner = (each for each in (*fork.then, *fork.otherwise) if isinstance(each, Fork))
            self._is_judged[id(fork)] = not fork.source.implied or any(map(self._matters, inner))
        return self._is_judged[id(fork)]

    def _split(self, condition: Expr, situations: list[Situation]) -> tuple[list[Situation], list[Situation]]:
        test, sides = self._evaluator.test(condition), (list[Situation](), list[Situation]())
        for each in situations:
            for side, cases in zip(sides, test(each.case.fork()), strict=True):
                side += [Situation(case, each.anchor) for case in cases if self._daytime.is_possible(case, each.anchor)]
        # Too many cases give way to the few that they came from, which cover them.
        holding, failing = (side if len(side) <= _MOST_CASES else situations for side in sides)
        return holding, failing

    def _forgetting(self, variables: list[Var], situations: list[Situation]) -> list[Situation]:
        if not (slots := {self._evaluator.slot(var) for var in variables if var in self._read}):
            return situations
        kept = ({slot: held for slot, held in each.case.values.items() if slot not in slots} for each in situations)
        return [
            Situation(Valuation(values, each.case.constraints), each.anchor)
            for values, each in zip(kept, situations, strict=True)
        ]


def _with_no_answer(declared: Variable) -> Variable:
    if declared.type != "enumeration" or declared.var.scope != "thing":
        return declared
    return replace(declared, values=tuple(dict.fromkeys((*declared.values, *_NO_ANSWER))))
