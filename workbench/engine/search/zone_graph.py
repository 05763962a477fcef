"""The zone graph: discrete states, and the zones that are reached in them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from workbench.engine.linear import Row
from workbench.engine.network import Store
from workbench.engine.search.command_cases import Outcome, Outcomes
from workbench.engine.search.enabled_rules import Firings
from workbench.engine.search.reductions.clock_bounds import ClockActivity
from workbench.engine.search.states import DiscreteState, Invariant, SymbolicStep, ZoneEdge, settled, slope
from workbench.engine.semantics import Semantics
from workbench.engine.zones.zone import Axis, Ray, Zone
from workbench.ir.commands import Command, unsupported
from workbench.language.printing import quote
from workbench.model.expressions import TRUE, Compare, Expr, Number, Var, all_of, variables_in
from workbench.model.plain import Drift, flatten_plain, variables_of
from workbench.model.steps import Write
from workbench.workers.searches import Strategy

_ALL_REDUCTIONS = Strategy()
_NO_RATES: dict[int, Number] = {}
_NO_AXES: list[Axis] = []
# It changes nothing, and lets a delay that has got to the end of one convex part go on in the next.
_CARRY_ON = Command("observer", TRUE)


class ZoneGraph:
    """Gives the first nodes, and the successors of a node.

    An input is not part of a state unless it is `stored`: it can change at any time, so each step picks its value.

    `observers` are further commands. With `prompt_rules`, no time passes while a rule can fire.
    With `only_reaching`, a zone may gain points that can do less than its own, which a search for deadlocks would find,
    and changes of inputs that lead nowhere new are left out.
    """

    def __init__(
        self,
        semantics: Semantics,
        stored: Collection[Var] = (),
        observers: Sequence[Command] = (),
        *,
        prompt_rules: bool = False,
        only_reaching: bool = False,
        pinned: Expr = TRUE,
        strategy: Strategy = _ALL_REDUCTIONS,
    ) -> None:
        self.network = network = semantics.network
        self._index = index = network.encoder.index
        self.prompt_rules = prompt_rules
        self._read_promptly = {
            var
            for rule in (network.rules if prompt_rules else ())
            for var in (*variables_in(rule.guard), *variables_of(rule.steps))
        }
        self.rules_wait_for_clocks = not self._read_promptly.isdisjoint(network.of_type("clock"))
        self.observers = [*observers, _CARRY_ON] if self.rules_wait_for_clocks else observers
        # A choice or a raised event that such a point cannot get past would look like a fault.
        self._only_reaching = only_reaching and network.is_always_settled
        self._forgotten: dict[object, tuple[list[Axis], list[Ray]]] = {}
        timing = self._inputs_that_hold_up_time()
        changed = network.written | {step.target for step in flatten_plain(network.steps) if isinstance(step, Drift)}
        kept = [var for var in network.inputs if var in stored or var in changed or var in timing]
        free = [var for var in network.variables if network.is_unknown(var)] + network.inputs
        own_inputs = [var for var in network.open_at_start if var not in network.inputs]  # They have commands.
        self.table = table = Outcomes(
            semantics, [*map(index, free + own_inputs)], [*map(index, kept + own_inputs)], strategy.extrapolation
        )
        self.domain = table.domain
        self._loose = {index(var) for var in free} - {index(var) for var in kept}
        self.changes = [Command("input", TRUE, [Write(var, var)]) for var in kept]
        tied = {var for layout in network.layouts for test in layout.invariants.values() for var in variables_in(test)}
        self._untied = {index(var) for var in kept if var not in tied}
        self._activity = ClockActivity(network) if table.clocks and strategy.forgetting else None
        own = {var for command in observers for var in variables_of(command.steps)}
        self.own_axes = self.domain.axes(table.dimensions[index(var)] for var in own if index(var) in table.clocks)
        self._own_flags = [index(var) for var in own if index(var) not in table.clocks]  # Raised as their clock is set.
        self._discrete_states: dict[Store, DiscreteState] = {}
        self._tests: dict[Expr, Command] = {}
        self._rays: dict[object, tuple[dict[int, Number], Ray | None]] = {}
        self._unit_rates: dict[int, Number] = dict.fromkeys((table.dimensions[slot] for slot in table.clocks), 1)
        self.firings = Firings(table)
        # Two changes of one input in a row get nowhere that a single one does not.
        self._changes_once = only_reaching and not table.dimensions
        pins = [
            Compare("==", clock, network.initial_value(clock))
            for clock in network.of_type("clock")
            if not network.declarations[clock].free_start
        ]
        picks = [Write(var, var) for var in network.open_at_start if index(var) not in self._loose]
        self.start = Command(
            "transition", all_of([network.start.guard, network.ranges(), pinned, *pins]), [*picks, *network.start.steps]
        )
        fixed = table.clocks.union(table.parameters)
        self.first_store: Store = tuple(
            f"n(x({slot}))"
            if slot in fixed
            else None
            if network.is_unknown(var) or var in network.open_at_start
            else network.encoder.value(network.initial_value(var))
            for slot, var in enumerate(network.variables)
        )

    def first_steps(self) -> Iterator[tuple[Outcome, Store, Zone]]:
        """Each way to start, with its store and its zone before any invariant is applied."""
        return ((outcome, store, zone.copy()) for outcome, store, zone in self._first_steps)

    @cached_property
    def _first_steps(self) -> list[tuple[Outcome, Store, Zone]]:
        store = tuple(None if slot in self._loose else term for slot, term in enumerate(self.first_store))
        starts = ((each, each.after(self.domain.universe())) for each in self.table.of(self.start, self.first_store))
        return [(outcome, _written(store, outcome), zone) for outcome, zone in starts if zone]

    def beginnings(self) -> Iterator[tuple[SymbolicStep, Zone]]:
        for outcome, store, zone in self.first_steps():
            yield from self.arrivals(outcome, self.state(store), zone)

    def state(self, store: Store) -> DiscreteState:
        return self._discrete_state(store, None)

    def successors(self, discrete: DiscreteState, zone: Zone) -> Iterator[tuple[SymbolicStep, Zone]]:
        for edge in self.edges(discrete):
            if (image := edge.outcome.after(zone)) is not None:
                yield from self.arrivals(edge.outcome, edge.target or self.target(discrete, edge), image)

    def through(self, discrete: DiscreteState, zone: Zone, outcome: Outcome) -> Iterator[tuple[SymbolicStep, Zone]]:
        """The successors by one outcome, without working out the others."""
        if (image := outcome.after(zone)) is not None:
            yield from self.arrivals(outcome, self.target(discrete, ZoneEdge(outcome)), image)

    def neighbours(self, discrete: DiscreteState, zone: Zone) -> Iterator[tuple[SymbolicStep, Zone]]:
        """The successors that a user would recognise, as far as the search has met them, and not extrapolated."""
        for edge in discrete.edges or ():
            if edge.target and edge.outcome.command.fired and (image := edge.outcome.after(zone)) is not None:
                for invariant in edge.target.invariants:
                    if (inside := settled(image, invariant)) is not None:
                        yield SymbolicStep(edge.outcome, edge.target, invariant), inside

    def edges(self, discrete: DiscreteState) -> list[ZoneEdge]:
        if discrete.edges is None:
            network, store, table = self.network, discrete.store, self.table
            outcomes = []
            if not network.fault(store):
                if discrete.is_settled and network.rules:
                    outcomes += [outcome for _, found in sorted(self.firings.at(discrete).items()) for outcome in found]
                for command in (*network.transitions(store, discrete.configurations), *self.observers):
                    outcomes += table.of(command, store)
                varied = discrete.origin[1].command if discrete.origin and self._changes_once else None
                for change in self.changes:
                    outcomes += () if change is varied else self.input_changes(change, store)
            discrete.edges = list(map(ZoneEdge, outcomes))
        return discrete.edges

    def target(self, discrete: DiscreteState, edge: ZoneEdge) -> DiscreteState:
        if edge.target is None:
            edge.target = self._discrete_state(_written(discrete.store, edge.outcome), (discrete, edge.outcome))
        return edge.target

    def test(self, condition: Expr, discrete: DiscreteState) -> list[Outcome]:
        """The ways in which a condition in plain form can hold."""
        return self.table.of(self.test_of(condition), discrete.store)

    def test_of(self, condition: Expr) -> Command:
        return self._tests.get(condition) or self._tests.setdefault(condition, Command("test", condition))

    def fault(self, discrete: DiscreteState, zone: Zone) -> str:
        """Why the search cannot go on from some of the zone, although a real system would."""
        if (fault := self.network.fault(discrete.store)) or discrete.is_settled:
            return fault
        onward = [edge for edge in self.edges(discrete) if self.network.leads_onward(edge.outcome.command)]
        if not self.table.without_gaps(zone.outside(self.sources(discrete, onward))):
            return ""
        self.domain.confirm()
        if stuck := next((each.passing[0] for each in discrete.configurations if each.passing), None):
            return f"The machine can get to {quote(stuck)} when no transition can leave it."
        event = quote(self.network.next_event(discrete.store) or "")
        return f"The event {event} can be raised when taking it would break an invariant; guard its transition."

    def with_any_inputs(self, discrete: DiscreteState) -> DiscreteState:
        """The state with its inputs forgotten, except those that an invariant may keep from changing."""
        if not self._untied:
            return discrete
        return self._discrete_state(
            tuple(None if slot in self._untied else term for slot, term in enumerate(discrete.store)), None
        )

    def rewound(self, zone: Zone, discrete: DiscreteState, invariant: Invariant) -> Zone | None:
        """The points within the invariant from which waiting leads into the zone."""
        earlier = zone.within(invariant.limits)
        if earlier is None or invariant.ray is None:
            return earlier
        earlier.elapse(self._direction({each: -rate for each, rate in discrete.rates.items()})[1])
        return earlier.within(invariant.limits)

    def sources(self, discrete: DiscreteState, edges: Iterable[ZoneEdge]) -> Iterator[Zone]:
        """The points from which one of the edges can be taken at once."""
        for edge in edges:
            for invariant in self.target(discrete, edge).invariants:
                inside = self.domain.universe().within(invariant.limits)
                if inside and (source := edge.outcome.before(inside)):
                    yield source

    def arrivals(self, outcome: Outcome, discrete: DiscreteState, zone: Zone) -> Iterator[tuple[SymbolicStep, Zone]]:
        if discrete.dead:
            zone.free(discrete.dead)
        for invariant in discrete.invariants:
            if (inside := settled(zone, invariant, in_place=len(discrete.invariants) == 1)) is not None:
                step = SymbolicStep(outcome, discrete, invariant)
                for direction in discrete.slack:
                    inside.elapse(direction)
                for piece in self.domain.extrapolate(inside):
                    # Extrapolation cuts a zone where time would carry on, and each piece must keep its future.
                    if piece is not inside and invariant.ray is not None:
                        piece.elapse(invariant.ray)
                        piece.add_constraints(invariant.limits)
                    if piece is inside or not piece.is_empty():
                        yield step, piece

    def input_changes(self, change: Command, store: Store) -> list[Outcome]:
        (slot,) = self.table.semantics.compiled(change).slots
        if store[slot] is None:
            return []
        rest = (*store[:slot], None, *store[slot + 1 :])
        outcomes = self.table.of(change, rest)
        return [each for each in outcomes if each.forms or each.writes[0][1] != store[slot]]

    def _discrete_state(self, store: Store, origin: tuple[DiscreteState, Outcome] | None) -> DiscreteState:
        discrete = self._discrete_states.get(store)
        if discrete is None:
            discrete = self._discrete_states[store] = DiscreteState(self.network, store, origin)
            if not self.table.dimensions:
                discrete.rates, discrete.dead, discrete.slack = _NO_RATES, _NO_AXES, _NO_AXES
                discrete.invariants = self._invariants(discrete, None)
                return discrete
            rates = self._unit_rates.copy()
            for clock, rate in self.network.rates(store, discrete.configurations).items():
                rates[self.table.dimensions[self._index(clock)]] = rate
            discrete.rates, ray = self._direction(rates)
            discrete.invariants = self._invariants(discrete, ray)
            discrete.dead, discrete.slack = self._forgettable(discrete)
            if any(store[flag] != "yes" for flag in self._own_flags):
                discrete.dead = discrete.dead + self.own_axes
        return discrete

    def _forgettable(self, discrete: DiscreteState) -> tuple[list[Axis], list[Ray]]:
        """The dead clocks, and the directions in which points are no better than those that are there."""
        unneeded = self._activity.unneeded(discrete.configurations) if self._activity else frozenset()
        if stopped := self.network.stopped_clocks(discrete.store):
            unneeded |= {(clock, sign) for clock in stopped for sign in (1, -1)}
        if unneeded not in self._forgotten:
            needs = sorted((self.table.dimensions[self._index(clock)], sign) for clock, sign in unneeded)
            dead = [dimension for dimension, sign in needs if sign > 0 and (dimension, -1) in needs]
            slack = [self.domain.ray({each: sign}) for each, sign in needs if self._only_reaching and each not in dead]
            self._forgotten[unneeded] = (self.domain.axes(dead), slack)
        return self._forgotten[unneeded]

    def _direction(self, rates: dict[int, Number]) -> tuple[dict[int, Number], Ray | None]:
        key = tuple(rates.values())
        return self._rays.get(key) or self._rays.setdefault(key, (rates, self.domain.ray(rates)))

    def _invariants(self, discrete: DiscreteState, ray: Ray | None) -> list[Invariant]:
        parts: list[tuple[Row, ...]] = [()]
        for invariant in self.network.invariants(discrete.store, discrete.configurations):
            parts = [rows + way.rows for rows in parts for way in self.table.of(invariant, discrete.store)]
        if len(parts) > 1 and any(
            slope(row, discrete) > 0 or (row.relation == "==" and slope(row, discrete))
            for rows in parts
            for row in rows
        ):
            raise unsupported("An invariant that has alternatives may bound its clocks only from above.")
        delay_parts = self._delay_parts(discrete)
        invariants = (
            [] if () in delay_parts else [Invariant(rows, self.domain.limits(rows), False, None) for rows in parts]
        )
        for rows in (rows + may_delay for rows in parts for may_delay in ([()] if () in delay_parts else delay_parts)):
            invariants.append(Invariant(rows, self.domain.limits(rows), True, ray))
        return invariants

    def _delay_parts(self, discrete: DiscreteState) -> list[tuple[Row, ...]]:
        may_delay = self.network.may_delay(discrete.store, discrete.configurations)
        parts: list[tuple[Row, ...]] = [()]
        if may_delay != TRUE:
            parts = [way.rows for way in self.test(may_delay, discrete)]
        if any(slope(row, discrete) for rows in parts for row in rows):
            raise unsupported("A transition that is taken at once cannot wait for a clock; use 'after'.")
        for position in self.firings.at(discrete) if self.prompt_rules and parts else ():
            if (rule := self.network.rules[position]).fair:
                idle = self._idle_parts(rule, discrete)
                parts = [rows + others for rows in parts for others in idle]
        return parts

    def _idle_parts(self, rule: Command, discrete: DiscreteState) -> list[tuple[Row, ...]]:
        """The convex parts in which the rule cannot fire, each with the moment at which a delay leaves it."""
        parts = [way.rows for way in (*self.table.obstacles(rule, discrete.store), *self._forbidden(rule, discrete))]
        if not any(slope(row, discrete) for rows in parts for row in rows):
            return parts

        def ends(row: Row) -> bool:
            return slope(row, discrete) < 0 or (row.relation == "==" and slope(row, discrete) != 0)

        zones = {rows: zone for rows in parts if (zone := self.domain.universe().within(self.domain.limits(rows)))}
        open_ended = [rows for rows in zones if all(row.relation == ">" for row in rows if ends(row))]
        if not all(any(zones[rows].contains(zone) for rows in open_ended) for zone in zones.values()):
            raise unsupported(
                f"With a deadline, {quote(rule.fired[0].id)} needs a first moment at which it can fire. "
                "Test a clock with '>=' in place of '>', and do not keep resetting one."
            )
        return [tuple(row._replace(relation=">=") if ends(row) else row for row in rows) for rows in open_ended]

    def _forbidden(self, rule: Command, discrete: DiscreteState) -> Iterator[Outcome]:
        """The firings that would break an invariant. They are no steps, so time need not wait for them."""
        for outcome in self.table.of(rule, discrete.store):
            store = _written(discrete.store, outcome)
            for invariant in self.network.invariants(store, discrete.configurations):
                before, after = (
                    [way.rows for way in self.table.of(invariant, each)] for each in (discrete.store, store)
                )
                moved = outcome.forms.keys() & {each for rows in after for row in rows for each, _ in row.terms}
                if not after:
                    yield outcome
                elif () not in after and (moved or after != before):
                    raise unsupported(
                        "With a deadline, whether an invariant lets a rule fire cannot depend on an amount."
                    )

    def _inputs_that_hold_up_time(self) -> set[Var]:
        network = self.network
        tests = [test for layout in network.layouts for test in layout.invariants.values()]
        for layout in network.layouts if network.of_type("clock") else ():
            for arrow in (arrow for arrows in layout.arrows.values() for arrow in arrows):
                if arrow.after is not None:
                    tests.append(arrow.after)
                elif arrow.eager:
                    tests.append(arrow.guard)
        return self._read_promptly.union(*map(variables_in, tests))


def _written(store: Store, outcome: Outcome) -> Store:
    if not outcome.writes:
        return store
    values = list(store)
    for slot, term in outcome.writes:
        values[slot] = term
    return tuple(values)
