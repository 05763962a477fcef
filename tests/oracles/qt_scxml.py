"""Runs an SCXML document in QtScxml, and a project in our simulator, on the same outside events."""

from PySide6.QtCore import QCoreApplication
from PySide6.QtScxml import QScxmlStateMachine

from workbench.engine.network import Network
from workbench.engine.semantics import Semantics
from workbench.engine.traces.replay import ConcreteRun
from workbench.ir.lower.expansion import expanded
from workbench.model.expressions import shared
from workbench.model.traces import Move, Scenario

_TURNS = 40  # Of Qt's event loop. Each round of messages between two sessions takes one.


def in_qt(path, events, names):
    """The active states and the named variables, at the start and after each event. None once it has finished."""
    machine = QScxmlStateMachine.fromFile(str(path))
    assert not machine.parseErrors(), [each.toString() for each in machine.parseErrors()]
    machine.start()
    seen = []
    for event in (None, *events):
        if event:
            machine.submitEvent(*([event] if isinstance(event, str) else [event[0], {"value": event[1]}]))
        for _ in range(_TURNS):
            QCoreApplication.processEvents()
        values = tuple(machine.dataModel().scxmlProperty(name) for name in names)
        seen.append((frozenset(machine.activeStateNames(False)), values) if machine.isRunning() else None)
    machine.stop()
    return seen


class Follower:
    """Every run of the model in which no time passes, and only the given events come from outside."""

    def __init__(self, project, names):
        self._network = Network(expanded(project))
        self._names, self._machine = names, project.machines[0].id
        self._runs = self._settled([ConcreteRun(Semantics(self._network), Scenario())])

    def send(self, event):
        following = []
        for run in self._runs:
            moves = [move for move in self._moves(run) if move.event == event]
            following += (self._after(run, move) for move in moves)
            following += [run] if all(move.values for move in moves) else []  # An unknown guard may also fail.
        self._runs = self._settled(following)

    def change(self, var, value):
        self._runs = self._settled([self._after(run, Move("input", values=((var, value),))) for run in self._runs])

    def narrow(self, observed):
        """Keeps the runs that look like this, and says how many different ones there were."""
        looks = [self._look(run) for run in self._runs]
        assert observed in looks, (observed, looks)
        self._runs = [run for run, look in zip(self._runs, looks, strict=True) if look == observed]
        return len(set(looks))

    def _look(self, run):
        network = self._network
        if network.configurations(run.store)[0].is_final:
            return None
        states = frozenset(ref.id for ref in run.steps[-1].states if ref.owner == self._machine)
        slots = (network.encoder.index(shared(name)) for name in self._names)
        return states, tuple(network.encoder.read(run.store[slot]).data for slot in slots)

    def _settled(self, runs):
        settled, seen = [], set()
        while runs:
            if (run := runs.pop()).store not in seen:
                seen.add(run.store)
                assert not self._network.fault(run.store)
                is_waiting = self._network.next_event(run.store) is not None
                own = [m for m in self._moves(run) if is_waiting or not self._network.comes_from_outside(m.event)]
                runs += (self._after(run, move) for move in own)
                settled += [run] if run.outcome(Move("delay")) is not None else []
        return settled

    def _moves(self, run):
        network = self._network
        for command in (each for each in run.commands() if run.move_of(each).kind == "fire"):
            for case in run.cases(command, run.store):
                chosen = tuple((network.variables[slot], network.encoder.read(term)) for slot, term in case.chosen)
                yield Move("fire", command.fired, command.event, chosen)

    def _after(self, run, move):
        twin = run.fork()
        assert twin.take(move)
        return twin
