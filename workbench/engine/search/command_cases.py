"""Maude's cases for a command, split into what they do to the store and what they do to the zone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property

from workbench.engine.candidates import limits_of
from workbench.engine.integers import may_fall_between, needs_a_fraction, tightened
from workbench.engine.linear import CONSTANT, Form, Row, row_of
from workbench.engine.maude.encoding import term_of
from workbench.engine.network import Network, Store
from workbench.engine.search.factoring import Factoring, Factors
from workbench.engine.search.reductions.clock_bounds import ceilings, has_only_differences
from workbench.engine.semantics import Asking, Case, Semantics
from workbench.engine.zones.dbm_domain import DBMDomain
from workbench.engine.zones.domain import ZoneDomain
from workbench.engine.zones.formulas import convex_parts, form_of
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import Command, unsupported
from workbench.model.expressions import Var, variables_in
from workbench.model.plain import Drift, flatten_plain, is_whole
from workbench.model.steps import Write


class Outcome:
    """One way in which a command can be taken, on a convex part of the zone."""

    def __init__(self, table: "Outcomes", command: Command, asking: Asking, case: Case, rows: tuple[Row, ...]) -> None:
        self.command = command
        self.asking = asking
        self.chosen = case.chosen
        self.rows = rows
        self.forms: dict[int, Form] = {}
        writes, released = [], []
        for slot, value in case.writes:
            is_symbolic = not isinstance(value, str) and not isinstance(value[1], str)
            if is_symbolic or slot in table.clocks:
                if isinstance(value, str) or value[0] == "t":
                    raise unsupported("A clock can be given something that is not a number.")
                self.forms[table.dimensions[slot]] = form_of(value[1], table.dimensions)
                writes += [] if slot in table.clocks else [(slot, f"{value[0]}(x({slot}))")]
            else:
                writes.append((slot, term_of(value)))
                released += [table.dimensions[slot]] if slot in table.dimensions else []
        self.writes = tuple(sorted(writes))
        # A free amount has its dimension for this step alone.
        borrowed = [table.dimensions[slot] for slot, term in case.chosen if "x(" in term]
        self.limits = table.domain.limits(rows)
        self.update = table.domain.update(self.forms)
        self.borrowed = table.domain.axes(borrowed)
        self.loosened = {*released, *borrowed}
        self.released = table.domain.axes(self.loosened - self.forms.keys())

    def extended(self, command: Command, writes: tuple[tuple[int, str], ...]) -> "Outcome":
        """The outcome of a whole command, of whose remainder this is one, and whose other factors write these."""
        whole = copy(self)
        whole.command, whole.writes = command, tuple(sorted(dict(self.writes + writes).items()))
        return whole

    @property
    def effect(self) -> object:
        return self.writes, self.rows, repr(self.forms)

    def after(self, zone: Zone, choices_made: bool = False) -> Zone | None:
        if self.borrowed and not choices_made:
            zone = zone.copy()
            zone.free(self.borrowed)
        image = zone.within(self.limits) if self.limits else zone.copy()
        if image is not None:
            if self.update:
                image.assign(self.update)
            if self.released:
                image.free(self.released)
        return image

    def before(self, zone: Zone, hide_choices: bool = True) -> Zone | None:
        """The points from which it leads into the zone."""
        source = zone.copy()
        if self.released:
            source.free(self.released)
        if self.update:
            source.assign(self.update, backwards=True)
        allowed = source.within(self.limits)
        if allowed is not None and self.borrowed and hide_choices:
            allowed.free(self.borrowed)
        return allowed


class Outcomes:
    """What each command does in each store. Maude is asked once for each factor and each combination that it reads.

    `free` are the slots that may be left without a value. Those that are `stored` do have one in each state.
    """

    def __init__(self, semantics: Semantics, free: Sequence[int], stored: Collection[int], extrapolates: bool) -> None:
        self.semantics = semantics
        network = semantics.network
        index = network.encoder.index
        self.clocks = {index(var) for var in network.of_type("clock")}
        self.parameters = [index(var) for var in sorted(network.of_type("parameter"))]
        self.dimensions = {slot: position for position, slot in enumerate(self._continuous(free))}
        self._integers = {self.dimensions.get(index(var)) for var in _always_whole(network)}
        self.domain = self._domain(extrapolates)
        self._stored = frozenset(stored)
        self.factoring = Factoring(network.encoder, (set(free) - self._stored).union(self.dimensions))
        self._factors: dict[Command, Factors] = {}
        self._known: dict[tuple[Command, object], list[Outcome]] = {}
        self._extended: dict[object, list[Outcome]] = {}
        self._blocked: dict[tuple[Command, object], list[Outcome]] = {}

    def factors(self, command: Command) -> Factors:
        return self._factors.get(command) or self._factors.setdefault(command, Factors(command, self.factoring))

    def of(self, command: Command, store: Store) -> list[Outcome]:
        if self._stored and any(
            store[slot] is None for slot in self._stored.intersection(self.semantics.compiled(command).slots)
        ):
            return self.unfactored(command, store)
        factors = self.factors(command)
        for test in factors.tests:
            if test.evaluate(store) != "yes":
                return []
        if not (rest := self.unfactored(factors.remainder, store)):
            return []
        written: dict[int, str] = {}
        if command.steps:
            factors.execute(list(store), written)
        if factors.must_change and all(store[slot] == term for slot, term in written.items()):
            return []
        writes = tuple(written.items())
        key = (command, rest[0], writes)
        if key not in self._extended:
            self._extended[key] = [each.extended(command, writes) for each in rest]
        return self._extended[key]

    def unfactored(self, command: Command, store: Store) -> list[Outcome]:
        key = (command, self.semantics.compiled(command).view(store))
        known = self._known.get(key)
        if known is None:
            known = self._known[key] = self.ask(command, store, "successors")
        return known

    def obstacles(self, command: Command, store: Store) -> list[Outcome]:
        """The ways in which the command can be disabled."""
        key = (command, self.semantics.compiled(command).view(store))
        if key not in self._blocked:
            self._blocked[key] = self.ask(command, store, "obstacles")
        return self._blocked[key]

    def ask(
        self, command: Command, store: Store, asking: Asking, domains: Mapping[int, Sequence[str]] | None = None
    ) -> list[Outcome]:
        outcomes = [
            Outcome(self, command, asking, case, (*map(self._tightened, rows), *self._ranges(case)))
            for case in self.semantics.cases(command, store, asking, domains)
            for rows in convex_parts(case.rest, self.dimensions)
        ]
        if not self._integers <= {None}:
            outcomes = [each for each in outcomes if not needs_a_fraction(each.rows, self._integers)]
        if len(outcomes) < 2:
            return outcomes
        distinct: dict[object, Outcome] = {}
        for outcome in outcomes:
            distinct.setdefault(outcome.effect, outcome)
        return list(distinct.values())

    def without_gaps(self, zones: list[Zone]) -> list[Zone]:
        """Leaves out those that lie between two whole values of an integer."""
        if self._integers <= {None}:
            return zones
        tighter = ([new for row in zone.rows() if (new := self._tightened(row)) != row] for zone in zones)
        return [zone for zone, rows in zip(zones, tighter, strict=True) if zone.within(self.domain.limits(rows))]

    def may_lack_a_whole_input(self, outcome: Outcome) -> bool:
        """Whether there may be points at which only a fraction, in an integer input, lets it be taken."""
        inputs = self._input_dimensions
        return any(may_fall_between(outcome.rows, each, self._integers, inputs) for each in inputs & self._integers)

    @cached_property
    def _input_dimensions(self) -> set[int]:
        network = self.semantics.network
        inputs = (*network.inputs, *(network.automations.outside.inputs if network.automations else ()))
        return {self.dimensions[slot] for slot in map(network.encoder.index, inputs) if slot in self.dimensions}

    def _domain(self, extrapolates: bool) -> ZoneDomain:
        network = self.semantics.network
        if not self.dimensions:
            return ZoneDomain()
        bounds = ceilings(network) if extrapolates else {}
        limits = {self.dimensions[network.encoder.index(clock)]: ceiling for clock, ceiling in bounds.items()}
        if len(self.dimensions) == len(self.clocks) and has_only_differences(network):
            return DBMDomain(len(self.dimensions), limits)
        from workbench.engine.zones.polyhedral_domain import PolyhedralDomain

        return PolyhedralDomain(len(self.dimensions), limits)

    def _tightened(self, row: Row) -> Row:
        return tightened(row, self._integers)

    def _ranges(self, case: Case) -> Iterator[Row]:
        network = self.semantics.network
        for slot, term in case.chosen:
            low, high = limits_of(network.declaration(network.variables[slot])) if "x(" in term else (None, None)
            if low is not None:
                yield row_of({self.dimensions[slot]: 1, CONSTANT: -low}, ">=")
            if high is not None:
                yield row_of({self.dimensions[slot]: -1, CONSTANT: high}, ">=")

    def _continuous(self, free: Sequence[int]) -> list[int]:
        """Parameters, clocks, readings that no few values can stand for, and whatever is computed from any of them."""
        network = self.semantics.network
        index = network.encoder.index
        slots = dict.fromkeys([*self.parameters, *sorted(self.clocks)])
        slots.update((slot, None) for slot in free if any("x(" in term for term in self.semantics.candidates(slot)))
        flows = [
            (
                index(step.target),
                [index(var) for var in (variables_in(step.value) if isinstance(step, Write) else [step.outcome])],
            )
            for step in (flatten_plain(network.steps) if slots else ())
            if isinstance(step, Write | Drift)
        ]
        while fresh := [
            target for target, sources in flows if target not in slots and any(each in slots for each in sources)
        ]:
            slots.update(dict.fromkeys(fresh))
        return list(slots)


def _always_whole(network: Network) -> set[Var]:
    """The integers that no write can give a fraction."""
    whole = set(network.of_type("integer"))
    writes = [step for step in flatten_plain(network.steps) if isinstance(step, Write) and step.target in whole]
    while broken := whole.intersection(step.target for step in writes if not is_whole(step.value, whole)):
        whole -= broken
    return whole
