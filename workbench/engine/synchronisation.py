"""The steps of machines that use channels, committed states or priorities."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import product
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from workbench.engine.maude.tables import Evaluator, OperatorTables
from workbench.ir.commands import Command, jointly, unsupported
from workbench.ir.lower.configurations import Configuration
from workbench.ir.lower.templates.substitution import Substitution
from workbench.language.printing import quote
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, all_of, any_of, conjuncts, negation, variables_in
from workbench.model.machines import Machine

if TYPE_CHECKING:
    from workbench.engine.network import CommandSource, DelayCondition, Network, Store

_MOST_COMBINATIONS = 20_000
_ALONE = ""  # In place of `channel!` or `channel?`, for the transitions that have neither.


def synchronises(machine: Machine) -> bool:
    return (
        bool(machine.priority)
        or any(state.committed for state in machine.states)
        or any(transition.sync for transition in machine.transitions)
    )


class _Source(NamedTuple):
    commands: "CommandSource"
    always: frozenset[int]  # The positions of the machines that take part in each of its commands.
    maybe: frozenset[int] = frozenset()


class Synchronisation:
    """Joins the commands of machines that move together.

    `others` are the sources of events from outside and of automations. `watched` wraps a source for automations.
    """

    def __init__(
        self,
        network: "Network",
        others: Sequence["CommandSource"],
        watched: Callable[["CommandSource"], "CommandSource"],
    ) -> None:
        self._network = network
        self._others = others
        self._watched = watched
        self._channels = {each.name: each for each in network.project.channels}
        self._machines = machines = [layout.machine for layout in network.layouts]
        self._positions = {machine.id: position for position, machine in enumerate(machines)}
        self._users: dict[str, list[int]] = defaultdict(list)
        for position, machine in enumerate(machines):
            for sync in dict.fromkeys(each.sync for each in machine.transitions if each.sync):
                self._users[sync].append(position)
        self._has_priorities = any(each.priority for each in machines) or any(
            each.priority for each in self._channels.values()
        )
        self._offered: dict[Configuration, dict[str, list[Command]]] = {}
        self._made: dict[tuple[object, ...], Command] = {}
        self._enabling: dict[tuple[object, ...], Expr] = {}
        self._data_tests: dict[Command, tuple[list[int], Evaluator]] = {}
        self._by_committed: dict[frozenset[int], list[CommandSource]] = {}

    def sources(self, committed: Sequence[Configuration]) -> Sequence["CommandSource"]:
        """Where the machines' commands come from. While machines are committed, a step must move one of them."""
        key = frozenset(self._positions[each.layout.machine.id] for each in committed)
        if key not in self._by_committed:
            sources = list(self._restricted(key))
            self._by_committed[key] = [partial(self._by_priority, sources)] if self._has_priorities else sources
        return self._by_committed[key]

    @cached_property
    def delay_conditions(self) -> list["DelayCondition"]:
        """The conditions for time to pass.

        No time passes in a committed state, or while the guards for an urgent channel hold.
        """
        conditions: list[DelayCondition] = [
            partial(_is_uncommitted, position)
            for position, machine in enumerate(self._machines)
            if any(state.committed for state in machine.states)
        ]
        for (sender, receiver), names in self._pairs.items():
            if urgent := frozenset(name for name in names if self._channels[name].urgent):
                conditions.append(partial(_offers_nothing, partial(self._handshakes, sender, receiver, urgent)))
        for sender, name in self._broadcasts:
            if self._channels[name].urgent:
                conditions.append(partial(_offers_nothing, partial(self._own, sender, f"{name}!")))
        return conditions

    @cached_property
    def negated_guards(self) -> list[Expr]:
        """The conditions that a command may also need to be false."""
        network = self._network
        if self._has_priorities:
            return network.conditions
        receiving = {f"{name}?" for _, name in self._broadcasts}
        arrows = (arrow for layout in network.layouts for found in layout.arrows.values() for arrow in found)
        return [each.guard for each in arrows if (t := network.transition(each.fired[0])) and t.sync in receiving]

    @cached_property
    def _pairs(self) -> dict[tuple[int, int], set[str]]:
        """The binary channels on which one machine can send to another."""
        pairs = defaultdict(set)
        for name, channel in self._channels.items():
            for sender, receiver in product(self._users[f"{name}!"], self._users[f"{name}?"]):
                if sender != receiver and not channel.broadcast:
                    pairs[sender, receiver].add(name)
        return pairs

    @cached_property
    def _broadcasts(self) -> list[tuple[int, str]]:
        names = (name for name, channel in self._channels.items() if channel.broadcast)
        return [(sender, name) for name in names for sender in self._users[f"{name}!"]]

    @cached_property
    def _sources(self) -> list[_Source]:
        sources = [_Source(partial(self._own, at, _ALONE), frozenset([at])) for at in range(len(self._machines))]
        for pair, names in self._pairs.items():
            sources.append(_Source(partial(self._handshakes, *pair, frozenset(names)), frozenset(pair)))
        for sender, name in self._broadcasts:
            listeners = frozenset(self._users[f"{name}?"])
            sources.append(_Source(partial(self._broadcast, sender, name), frozenset([sender]), listeners))
        return [each._replace(commands=self._watched(each.commands)) for each in sources]

    def _restricted(self, committed: frozenset[int]) -> Iterator["CommandSource"]:
        for source in self._sources:
            if not committed or committed & source.always:
                yield source.commands
            elif committed & source.maybe:
                yield partial(self._moving, committed, source.commands)
        yield from (partial(self._moving, committed, each) if committed else each for each in self._others)

    def _moving(
        self, wanted: frozenset[int], source: "CommandSource", store: "Store", configurations: Sequence[Configuration]
    ) -> list[Command]:
        """A source's commands that move a wanted machine.

        Rules and the world outside are no machines, and are not held up.
        """
        commands = source(store, configurations)
        return [each for each in commands if not (moved := self._moved(each)) or not wanted.isdisjoint(moved)]

    def _moved(self, command: Command) -> list[int]:
        return [self._positions[ref.owner] for ref in command.fired if ref.kind == "transition"]

    def _offers(self, configuration: Configuration) -> dict[str, list[Command]]:
        if configuration not in self._offered:
            offers = self._offered[configuration] = {}
            for command in configuration.unprompted:
                transition = self._network.transition(command.fired[0]) if command.fired else None
                offers.setdefault(transition.sync if transition else _ALONE, []).append(command)
        return self._offered[configuration]

    def _own(self, position: int, sync: str, store: "Store", configurations: Sequence[Configuration]) -> list[Command]:
        return self._offers(configurations[position]).get(sync, [])

    def _handshakes(
        self, sender: int, receiver: int, names: frozenset[str], store: "Store", configurations: Sequence[Configuration]
    ) -> list[Command]:
        return [
            self._joint(sync[:-1], pair)
            for sync, sent in self._offers(configurations[sender]).items()
            if sync.endswith("!") and sync[:-1] in names
            for pair in product(sent, self._own(receiver, f"{sync[:-1]}?", store, configurations))
        ]

    def _broadcast(
        self, sender: int, name: str, store: "Store", configurations: Sequence[Configuration]
    ) -> list[Command]:
        choices = [self._possible(self._own(sender, f"{name}!", store, configurations), store)]
        for receiver in self._users[f"{name}?"] if choices[0] else ():
            if receiver != sender and (taken := self._own(receiver, f"{name}?", store, configurations)):
                choices.append(self._possible([*taken, self._abstention(taken)], store))
        if prod(map(len, choices)) > _MOST_COMBINATIONS:
            raise unsupported(f"The machines can take {quote(name)} in more than {_MOST_COMBINATIONS:,} ways.")
        return [self._joint(name, parts) for parts in product(*choices)]

    def _abstention(self, commands: list[Command]) -> Command:
        key = (_ALONE, *commands)
        if key not in self._made:
            self._made[key] = Command("transition", negation(any_of(each.guard for each in commands)), fair=True)
        return self._made[key]

    def _possible(self, commands: list[Command], store: "Store") -> list[Command]:
        """The commands that the data does not rule out, so that many receivers do not make very many combinations.

        In a store that leaves the data open, all of them stay.
        """
        for command in commands:
            if command not in self._data_tests:
                tests = all_of(filter(self._reads_only_data, conjuncts(command.guard)))
                slots = [self._network.encoder.index(var) for var in variables_in(tests)]
                self._data_tests[command] = slots[:1], self._tables.evaluator(tests)
        return [
            command
            for command, (slots, test) in zip(commands, map(self._data_tests.__getitem__, commands), strict=True)
            if any(store[slot] is None for slot in slots) or test(store) == "yes"
        ]

    @cached_property
    def _tables(self) -> OperatorTables:
        return OperatorTables(self._network.encoder)

    def _reads_only_data(self, test: Expr) -> bool:
        declaration = self._network.declaration
        return all(var.scope == "instance" and declaration(var).type != "clock" for var in variables_in(test))

    def _joint(self, name: str, parts: Sequence[Command]) -> Command:
        key = (name, *parts)
        if key not in self._made:
            self._made[key] = jointly(parts, name, all(each.fair for each in parts))
        return self._made[key]

    def _by_priority(
        self, sources: Sequence["CommandSource"], store: "Store", configurations: Sequence[Configuration]
    ) -> list[Command]:
        offered = (command for source in sources for command in source(store, configurations))
        ranked = [(self._rank(each), each) for each in self._possible([*offered], store)]
        commands = []
        for rank, command in ranked:
            higher = [each for other, each in ranked if rank and other > rank]
            guard = all_of([command.guard, negation(any_of(self._enabled(each, configurations) for each in higher))])
            if guard == command.guard:
                commands.append(command)
            elif guard != FALSE:
                narrowed = Command(command.kind, guard, command.steps, command.fired, command.event, command.fair)
                commands.append(self._made.setdefault((command, guard), narrowed))
        return commands

    def _rank(self, command: Command) -> tuple[int, ...]:
        """A command's priority. Empty for what is no step of a machine, which priorities do not concern."""
        channel, moved = self._channels.get(command.event), self._moved(command)
        return (channel.priority if channel else 0, max(self._machines[at].priority for at in moved)) if moved else ()

    def _enabled(self, command: Command, configurations: Sequence[Configuration]) -> Expr:
        """The condition that a command is enabled: its guard holds, and so do all invariants after it."""
        moved = self._moved(command)
        staying = [each.invariant for position, each in enumerate(configurations) if position not in moved]
        key = (command, *(each for each in staying if each.guard != TRUE))
        if key not in self._enabling:
            effect, tests = Substitution(command.steps), [command.guard]
            tests += (after for each in staying if (after := effect.before(each.guard)) != each.guard)
            for layout in (self._network.layouts[position] for position in moved):
                for state, invariant in layout.invariants.items():
                    inside = self._network.vocabulary.in_state(layout.machine.id, state)
                    entered = all_of(Compare("==", region, child) for region, child in inside)
                    tests.append(effect.before(any_of([negation(entered), invariant])))
            self._enabling[key] = all_of(tests)
        return self._enabling[key]


def is_committed(configuration: Configuration) -> bool:
    states = configuration.layout.states
    return any(states[each].committed for each in configuration.active)


def _is_uncommitted(position: int, store: "Store", configurations: Sequence[Configuration]) -> Expr:
    return FALSE if is_committed(configurations[position]) else TRUE


def _offers_nothing(source: "CommandSource", store: "Store", configurations: Sequence[Configuration]) -> Expr:
    return negation(any_of(command.guard for command in source(store, configurations)))
