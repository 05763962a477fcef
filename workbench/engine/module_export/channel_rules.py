"""Channels and committed states in an exported Maude module."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from workbench.engine.maude.encoding import nest
from workbench.engine.network import Network
from workbench.engine.synchronisation import is_committed
from workbench.ir.commands import Command, unsupported
from workbench.ir.lower.configurations import Configuration
from workbench.model.expressions import any_of, negation


class ChannelRules:
    """Writes the rewrite rules for channels.

    Machines and channels go by their positions, as in `maude/system.maude`.
    """

    def __init__(self, network: Network) -> None:
        self._network, self._channels = network, network.project.channels
        machines = [layout.machine for layout in network.layouts]
        if any(each.priority for each in machines) or any(each.priority for each in self._channels):
            raise unsupported("A Maude module cannot hold priorities.")
        if any(state.running for machine in machines for state in machine.states):
            raise unsupported("A Maude module cannot hold rates that depend on variables.")
        self._committing = [at for at, each in enumerate(machines) if any(state.committed for state in each.states)]
        self._users: dict[str, list[int]] = defaultdict(list)
        for position, machine in enumerate(machines):
            for sync in dict.fromkeys(each.sync for each in machine.transitions):
                self._users[sync].append(position)

    def occasions(self, configuration: Configuration) -> Iterator[tuple[str, list[Command]]]:
        offers: dict[str, list[Command]] = defaultdict(list)
        for command in configuration.unprompted:
            transition = self._network.transition(command.fired[0]) if command.fired else None
            offers[transition.sync if transition else ""].append(command)
        yield "unprompted", offers[""]
        yield "committed", [Command("transition")] * is_committed(configuration)
        for number, channel in enumerate(self._channels):
            received = offers[f"{channel.name}?"]
            yield f"sends({number})", offers[f"{channel.name}!"]
            yield f"receives({number})", received
            if channel.broadcast:
                deaf = Command("transition", negation(any_of(each.guard for each in received)))
                yield f"listens({number})", [*received, deaf]

    def free(self, moving: Iterable[int]) -> str:
        """The condition under which these machines may take a step together."""
        if not self._committing:
            return "settled(S)"
        nobody = nest("_and_", [f"of({at},committed,S) == noCommand" for at in self._committing], "")
        own = [f"of({at},committed,S) =/= noCommand" for at in moving if at in self._committing]
        return f"settled(S) and {nest('_or_', [nobody, *own], '')}" if own else f"settled(S) and {nobody}"

    @property
    def unhurried(self) -> str:
        """The condition under which time may pass."""
        tests = []
        for number, channel in enumerate(self._channels):
            if channel.urgent and channel.broadcast:
                tests += [f"of({sender},sends({number}),S)" for sender in self._users[f"{channel.name}!"]]
            elif channel.urgent:
                tests += [commands for _, commands in self._handshakes(number)]
        return " and ".join(["settled(S)", *(f"not possible({each},S)" for each in tests)])

    def rules(self) -> Iterator[tuple[str, str, str]]:
        """The label, the condition and the commands of each."""
        for number, channel in enumerate(self._channels):
            for moving, commands in self._broadcasts(number) if channel.broadcast else self._handshakes(number):
                yield f"channel {channel.name}", self.free(moving), commands

    def _handshakes(self, number: int) -> Iterator[tuple[tuple[int, ...], str]]:
        name = self._channels[number].name
        for sender, receiver in product(self._users[f"{name}!"], self._users[f"{name}?"]):
            if sender != receiver:
                yield (sender, receiver), f"jointly(of({sender},sends({number}),S),of({receiver},receives({number}),S))"

    def _broadcasts(self, number: int) -> Iterator[tuple[tuple[int, ...], str]]:
        """The ways in which a broadcast can happen.

        A committed receiver lets the step happen only by taking part, so each gets a rule in which it does.
        """
        name = self._channels[number].name
        for sender in self._users[f"{name}!"]:
            hearers = [each for each in self._users[f"{name}?"] if each != sender]
            for sure in (sender, *(each for each in hearers if each in self._committing)):
                parts = (f"of({at},{'receives' if at == sure else 'listens'}({number}),S)" for at in hearers)
                yield (sure,), nest("jointly", [f"of({sender},sends({number}),S)", *parts], "")
