"""Proves an invariant by induction over single steps, so that a counter need not be counted through."""

from collections.abc import Iterator

from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.engine.candidates import Candidates
from workbench.engine.network import Network, Store
from workbench.ir.commands import Command
from workbench.ir.footprint import Footprint
from workbench.ir.lower.rules import FAULT
from workbench.model.expressions import (
    FALSE,
    Compare,
    Expr,
    Value,
    Var,
    all_of,
    conjuncts,
    negation,
    number,
    variables_in,
    walk,
)
from workbench.model.plain import flatten_plain, is_whole
from workbench.model.rules import STRAY_TEXTS, Variable, fits
from workbench.model.steps import Write
from workbench.workers.searches import ProveByInduction

_EFFORT = 400_000
_MOST_CONTROL_STATES = 500
_MOST_BOUNDS = 8  # For each variable.


def prove(job: ProveByInduction) -> bool:
    """Guesses bounds for the computed variables, drops those that some step breaks, and tries the rest as a proof."""
    claim = job.claim
    network = Network(job.project, [claim.condition if claim.kind == "always" else negation(claim.condition)])
    try:
        return _Induction(network).proves(network.tests[0])
    except EffortError:
        return False


class _Induction:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._writes = [
            each for each in flatten_plain([*network.steps, *network.opening.steps]) if isinstance(each, Write)
        ]
        outside = network.automations.outside.inputs if network.automations else ()
        calendar = network.automations.calendar.read if network.automations else ()
        self._moving = {
            *network.inputs,
            *outside,
            *calendar,
            *network.of_type("clock"),
            *filter(network.is_unknown, network.variables),
        }
        self._guesses = list(self._bounds())
        declarations = self._sure_declarations()
        candidates = Candidates(declarations, tell_copies_apart=False)
        for condition in (*network.conditions, *self._guesses):
            candidates.add_condition(condition)
        candidates.add_steps(tuple(network.steps))
        self._evaluator = Evaluator(network.encoder, declarations, candidates, {FAULT: FALSE}.get, ())
        self._evaluator.most_effort = _EFFORT

    def proves(self, invariant: Expr) -> bool:
        guesses = [*self._guesses, *conjuncts(invariant), Compare("==", FAULT, FALSE)]
        kept = [each for each in dict.fromkeys(guesses) if self._moving.isdisjoint(variables_in(each))]
        kept = self._surviving(kept, [self._first_valuation()], self._network.opening)
        steps = list(self._steps())
        while True:
            before = len(kept)
            for command, control in steps:
                written = Footprint.of([command]).written
                if any(not written.keys().isdisjoint(variables_in(each)) for each in kept):
                    kept = self._surviving(kept, self._assuming(kept, control), command)
            if len(kept) == before:
                break
        is_sound = Compare("==", FAULT, FALSE) in kept
        return is_sound and not any(self._evaluator.test(invariant)(case)[1] for case in self._assuming(kept, {}))

    def _assuming(self, invariants: list[Expr], control: dict[int, str]) -> list[Valuation]:
        return self._evaluator.test(all_of(invariants))(Valuation({**control}))[0]

    def _surviving(self, invariants: list[Expr], cases: list[Valuation], command: Command) -> list[Expr]:
        evaluator = self._evaluator
        after = evaluator.program(command.steps)(
            [each for case in cases for each in evaluator.test(command.guard)(case)[0]]
        )
        if evaluator.effort > evaluator.most_effort:
            raise EffortError
        return [each for each in invariants if not any(evaluator.test(each)(case.fork())[1] for case in after)]

    def _first_valuation(self) -> Valuation:
        network = self._network
        fixed = (
            var for var in network.variables if var not in self._moving and network.declaration(var).type != "parameter"
        )
        return Valuation(
            {self._evaluator.slot(var): network.encoder.value(network.initial_value(var)) for var in fixed}
        )

    def _steps(self) -> Iterator[tuple[Command, dict[int, str]]]:
        """Every command, with the values that the machines' own variables have where it is offered."""
        network, encoder = self._network, self._network.encoder
        yield from ((command, {}) for command in network.commands_outside_machines)
        slots = [slot for listed in network.control for slot in listed]
        first = tuple(encoder.value(network.initial_value(var)) for var in network.variables)
        stores = [_moved(network, first, network.opening, slots)] if slots else []
        for store in stores:
            if len(stores) > _MOST_CONTROL_STATES:
                raise EffortError
            configurations = network.configurations(store)
            raised = (event for event in network.events if network.may_be_raised(event))
            dispatched = [command for event in raised for command in network.dispatch(event, configurations)]
            for command in (
                *network.transitions_for_any_data(store, configurations),
                *map(network.with_listeners, dispatched),
            ):
                yield command, {slot: store[slot] or "unset" for slot in slots}
                stores += [] if (following := _moved(network, store, command, slots)) in stores else [following]

    def _bounds(self) -> Iterator[Expr]:
        """The candidate invariants.

        Each bounds a computed variable by a number that it starts at, is set to or is compared with.
        """
        network = self._network
        tests = [node for each in Footprint.of((), network.conditions, network.steps).conditions for node in walk(each)]
        for var in dict.fromkeys(each.target for each in self._writes if not isinstance(each.value, Value | Var)):
            values = [network.initial_value(var), *(each.value for each in self._writes if each.target == var)]
            about = (each for each in tests if isinstance(each, Compare) and var in variables_in(each))
            values += [node for each in about for node in walk(each)]
            numbers = list(dict.fromkeys(each.data for each in values if isinstance(each, Value) and each.is_number))
            for bound in numbers[:_MOST_BOUNDS] if var.scope != "state" else ():
                yield from (Compare(">=", var, number(bound)), Compare("<=", var, number(bound)))

    def _sure_declarations(self) -> dict[Var, Variable]:
        """The declarations that hold without a proof.

        A computed or copied variable may hold anything, but a whole number if nothing gives it a fraction.
        """
        network, declarations = self._network, dict(self._network.declarations)
        doubtful = {
            each.target
            for each in self._writes
            if not (isinstance(each.value, Value) and fits(network.declaration(each.target), each.value))
        }
        whole = set(network.of_type("integer"))
        whole.update(var for var in doubtful - self._moving if self._is_counted(var))
        while broken := whole.intersection(each.target for each in self._writes if not is_whole(each.value, whole)):
            whole -= broken
        for var in doubtful.difference(network.of_type("clock")):
            is_number = var in whole or network.declaration(var).is_numeric
            declarations[var] = (
                Variable(var, "integer" if var in whole else "number", STRAY_TEXTS) if is_number else Variable(var)
            )
        return declarations

    def _is_counted(self, var: Var) -> bool:
        """Whether it is undeclared, and only ever given integers and the results of arithmetic."""
        values = [self._network.initial_value(var), *(each.value for each in self._writes if each.target == var)]
        is_plain = (each.kind == "integer" if isinstance(each, Value) else not isinstance(each, Var) for each in values)
        return self._network.declaration(var).type == "any" and all(is_plain)


def _moved(network: Network, store: Store, command: Command, slots: list[int]) -> Store:
    moved = list(store)
    for step in command.steps:
        if isinstance(step, Write) and isinstance(step.value, Value) and network.encoder.index(step.target) in slots:
            moved[network.encoder.index(step.target)] = network.encoder.value(step.value)
    return tuple(moved)
