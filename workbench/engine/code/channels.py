"""Joins the entries of machines that talk over channels, and holds the others back while one is committed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

from workbench.engine.code.machine_tables import MachineTable, TableEntry
from workbench.engine.code.refusals import Refusals
from workbench.engine.network import Network
from workbench.engine.synchronisation import is_committed
from workbench.language.printing import quote
from workbench.model.expressions import FALSE, TRUE, Expr, all_of, any_of, negation
from workbench.model.machines import Channel
from workbench.model.refs import Ref

_MOST_WAYS = 2000  # In which one broadcast can be received.
_DEAF = TableEntry("lazy", "", TRUE, (), (), "")


class ChannelTable:
    def __init__(self, network: Network, tables: Mapping[str, MachineTable], refusals: Refusals) -> None:
        self._network, self._refusals = network, refusals
        self._committed = {
            name: table.where(lambda each: TRUE if is_committed(each) else FALSE) for name, table in tables.items()
        }
        self._offers: dict[str, dict[str, list[TableEntry]]] = defaultdict(lambda: defaultdict(list))
        for name, table in tables.items():
            for entry in table.entries:
                self._offers[self._network.sync_of(entry.fired)][name].append(entry)
        project = network.project
        if any(each.priority for each in project.machines) or any(each.priority for each in project.channels):
            refusals.add(Ref("project"), "priorities")
        self._joint = [(channel, entry) for channel in project.channels for entry in self._uses(channel)]

    @property
    def entries(self) -> list[TableEntry]:
        return [self.allowed(entry) for _, entry in self._joint]

    @property
    def stops_time(self) -> Expr:
        return any_of([*self._committed.values(), *(entry.guard for each, entry in self._joint if each.urgent)])

    def allowed(self, entry: TableEntry) -> TableEntry:
        """The entry with a guard that holds it back while other machines are committed, unless one of its own is."""
        moved = {ref.owner for ref in entry.fired}
        others = any_of(test for name, test in self._committed.items() if name not in moved)
        own = (test for name, test in self._committed.items() if name in moved)
        return entry._replace(guard=all_of([entry.guard, any_of([negation(others), *own])]))

    def _uses(self, channel: Channel) -> Iterator[TableEntry]:
        for sender, sent in self._offers[f"{channel.name}!"].items():
            hearing = [each for name, each in self._offers[f"{channel.name}?"].items() if name != sender]
            if channel.broadcast:
                choices = [[*each, _DEAF._replace(guard=negation(any_of(e.guard for e in each)))] for each in hearing]
            else:
                choices = [[entry for each in hearing for entry in each]]
            if prod(map(len, choices)) > _MOST_WAYS:
                what = f"a channel such as {quote(channel.name)}, which is received in more than {_MOST_WAYS:,} ways"
                self._refusals.add(Ref("project"), what)
                return
            yield from (_together(parts, channel) for parts in product(sent, *choices))


def _together(parts: Sequence[TableEntry], channel: Channel) -> TableEntry:
    steps = tuple(step for each in parts for step in each.steps)
    fired = tuple(ref for each in parts for ref in each.fired)
    return TableEntry("lazy", "", all_of(each.guard for each in parts), steps, fired, channel.name)
