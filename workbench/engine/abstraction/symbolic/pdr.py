"""Property-directed reachability (IC3): proves that a set of states cannot be reached, or finds a path into it.

A cube is a set of states, given by the values of a few inputs. Frame k holds cubes that k steps cannot reach. When two
frames agree, no number of steps can.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple, TypeAlias

from workbench.engine.abstraction.symbolic.circuits import NO, YES, Signal
from workbench.engine.abstraction.symbolic.solving import CircuitSolver
from workbench.engine.abstraction.symbolic.transitions import SymbolicModel, SymbolicTransition

Cube: TypeAlias = frozenset[Signal]

_MOST_FAILED_DROPS = 3
_MOST_SOLVERS = 300  # Each takes 4 MiB of a worker's address space at once.


class ProofObligation(NamedTuple):
    """From each state of the cube, the transition with these choices leads into the cube of the `following` one."""

    cube: Cube
    choices: frozenset[Signal]
    transition: SymbolicTransition | None = None
    following: "ProofObligation | None" = None

    def onward(self) -> Iterator["ProofObligation"]:
        """Itself and those that follow it."""
        obligation: ProofObligation | None = self
        while obligation:
            yield obligation
            obligation = obligation.following


class _Predecessor(NamedTuple):
    """A step into a cube. The solver's last solution makes the signals hold."""

    transition: SymbolicTransition
    solver: CircuitSolver
    signals: list[Signal]


class _Obstacles:
    """The sets of values that one transition is known not to lead to, each filed under one of them."""

    def __init__(self) -> None:
        # With the signal that the transition has to raise, if that counts, and the last frame for which it is known.
        self._filed: dict[Signal, dict[tuple[Cube, Signal | None], float]] = {}

    def add(self, values: Cube, raised: Signal | None, until: float) -> None:
        key = min(values, key=lambda each: len(self._filed.get(each, ())), default=YES)
        self._filed.setdefault(key, {})[values, raised] = until

    def among(self, cube: Cube, raised: Signal, frame: int) -> Cube | None:
        for signal in (YES, raised, *cube):
            for (values, only_for), until in reversed(self._filed[signal].items()) if signal in self._filed else ():
                if until >= frame and values <= cube and only_for in (None, raised):
                    return values
        return None


class _Prover:
    """A solver, with a switch for each frame, and the count of the lemmas that it has been told."""

    def __init__(self, symbolic: SymbolicModel) -> None:
        self._symbolic = symbolic
        self.solver = CircuitSolver(symbolic.circuit, self._start, symbolic.model.evaluator)
        self.switches = [self.solver.new_variable()]
        self.told = 0

    def switch(self, frame: int) -> int:
        while len(self.switches) <= frame:
            self.switches.append(self.solver.new_variable())
            self.solver.add([-self.switches[-2], self.switches[-1]])
        return self.switches[frame]

    def _start(self, solver: CircuitSolver, bit: Signal) -> None:
        if bit not in self._symbolic.circuit.choices and (value := self._symbolic.first_value(bit)) is not None:
            solver.add([-self.switches[0], solver.literals[bit if value else -bit]])
            if self._symbolic.is_transient(bit):
                solver.add([solver.literal(self._symbolic.time.in_instant), solver.literals[bit if value else -bit]])


class PropertyDirectedReachability:
    """The IC3 search of one model.

    What it learns about the model is kept from one target to the next. `guard_of` may only ever get stricter.
    """

    def __init__(self, symbolic: SymbolicModel, guard_of: Callable[[SymbolicTransition], Signal]) -> None:
        self._guard_of = guard_of
        self._symbolic = symbolic
        self._frames: list[dict[Cube, None]] = [{}, {}]
        self._proved: list[Cube] = []  # No number of steps reaches them.
        self._lemmas: list[tuple[Cube, int | None]] = []  # With their frames. None is every frame.
        self._provers: dict[object, _Prover] = {}  # The one that was used last comes last.
        self._activity: Counter[Signal] = Counter()
        self._entries: dict[Signal, list[SymbolicTransition]] = {}
        self._excluded: dict[Signal, bool] = {}
        self._obstacles: dict[SymbolicTransition, _Obstacles] = defaultdict(_Obstacles)
        self._serials = count()

    def path_to(self, target: Signal) -> ProofObligation | None:
        """The first obligation of a path from an initial state, or None if there is none. Raises EffortError."""
        for last in count(1):
            self._frames += [{}] if len(self._frames) <= last + 1 else []
            while (prover := self._prover(None)).solver.solve([prover.switch(last), prover.solver.literal(target)]):
                if path := self._block(self._obligation(prover.solver.justification([target])), last):
                    return path
            if self._propagate(last):
                break
        return None

    def forbid(self, signals: Cube) -> None:
        """Takes it as a fact that the signals never hold together."""
        self._lemmas.append((signals, None))

    def close(self) -> None:
        while self._provers:
            self._provers.popitem()[1].solver.close()

    def _block(self, first: ProofObligation, last: int) -> ProofObligation | None:
        queue = [(last, 0, first)]
        while queue:
            frame, _, obligation = heappop(queue)
            if not any(map(self._excludes_start, cube := obligation.cube)):
                return obligation
            known = max(
                (at for at in range(frame, len(self._frames)) if any(map(cube.issuperset, self._frames[at]))), default=0
            )
            known = last if any(map(cube.issuperset, self._proved)) else known
            if not known:
                if isinstance(outcome := self._inductive_part(cube, frame - 1), frozenset):
                    known = self._learn(outcome, frame, last)
                else:
                    transition, solver, signals = outcome
                    earlier = self._obligation(solver.justification(signals))._replace(
                        transition=transition, following=obligation
                    )
                    heappush(queue, (frame, -next(self._serials), obligation))
                    heappush(queue, (frame - 1, -next(self._serials), earlier))
            if 0 < known < last:
                heappush(queue, (known + 1, -next(self._serials), obligation))
        return None

    def _learn(self, cube: Cube, frame: int, last: int) -> int:
        """Blocks as large a cube as it can in as late a frame as it can, and gives that frame."""
        failures = 0
        for signal in sorted(cube, key=lambda each: (self._activity[each], each)):
            if signal in cube and any(map(self._excludes_start, smaller := cube - {signal})):
                if isinstance(outcome := self._inductive_part(smaller, frame - 1), frozenset):
                    cube, failures = outcome, 0
                elif (failures := failures + 1) >= _MOST_FAILED_DROPS:
                    break
        while frame < last and isinstance(outcome := self._inductive_part(cube, frame), frozenset):
            cube, frame = outcome, frame + 1
        self._activity.update(cube)
        if frame == last and isinstance(outcome := self._inductive_part(cube, len(self._frames)), frozenset):
            self._drop_covered(outcome, last)
            self._proved.append(outcome)
            self.forbid(outcome)
            return last
        self._add(cube, frame)
        return frame

    def _propagate(self, last: int) -> bool:
        """Moves each cube on to the next frame if it can, and says whether two frames then agree."""
        for frame in range(1, last + 1):
            for cube in list(self._frames[frame]):
                if cube in self._frames[frame] and isinstance(outcome := self._inductive_part(cube, frame), frozenset):
                    self._add(outcome, frame + 1)
            if not self._frames[frame]:
                for later in self._frames[frame:]:
                    self._lemmas += [(cube, None) for cube in later]
                    self._proved += later
                    later.clear()
                return True
        return False

    def _drop_covered(self, cube: Cube, frame: int) -> None:
        for earlier in self._frames[1 : frame + 1]:
            for covered in [each for each in earlier if cube <= each]:
                del earlier[covered]

    def _add(self, cube: Cube, frame: int) -> None:
        self._drop_covered(cube, frame)
        self._frames[frame][cube] = None
        self._lemmas.append((cube, frame))

    def _inductive_part(self, cube: Cube, frame: int) -> Cube | _Predecessor:
        """A part of the cube's values that no step makes true from the rest of the frame, or else a step into the cube.

        Only a transition that makes one of the values true can lead into them, so the others are not asked.
        """
        part = [max(filter(self._excludes_start, cube), key=lambda each: (self._activity[each], each))]
        for signal in part:
            for transition in (entries := self._entries_of(signal)):
                if isinstance(outcome := self._obstacle(transition, signal, cube, part, frame), _Predecessor):
                    entries.insert(0, entries.pop(entries.index(transition)))  # It is likely to do so again.
                    return outcome
                if not outcome.issubset(part):
                    part += sorted(outcome.difference(part))
        return frozenset(part)

    def _obstacle(
        self, transition: SymbolicTransition, raised: Signal, cube: Cube, liked: list[Signal], frame: int
    ) -> Cube | _Predecessor:
        """Values of the cube that the transition cannot lead to as it makes `raised` true, if possible `liked` ones."""
        if (values := self._obstacles[transition].among(cube, raised, frame)) is not None:
            return values
        following = {transition.next_state(each): each for each in (*sorted(cube.difference(liked)), *liked)}
        if NO in following:
            return frozenset([following[NO]])
        prover, guard = self._prover(transition), self._guard_of(transition)
        solver = prover.solver
        assumed = {solver.literal(each): following[each] for each in reversed(following)}
        switch, was_false = prover.switch(frame), solver.literal(-raised)
        if solver.solve([switch, solver.literal(guard), *assumed, was_false]):
            return _Predecessor(transition, solver, [guard, *following])
        core = solver.core()
        values = frozenset(assumed[each] for each in core if each in assumed)
        self._obstacles[transition].add(
            values, raised if was_false in core else None, frame if switch in core else math.inf
        )
        return values

    def _entries_of(self, signal: Signal) -> list[SymbolicTransition]:
        """The transitions that can make the signal true."""
        if signal not in self._entries:
            writers = self._symbolic.writers(abs(signal))
            self._entries[signal] = [each for each in writers if self._can_raise(each.next_state(signal), signal)]
        return self._entries[signal]

    def _can_raise(self, following: Signal, signal: Signal) -> bool:
        return following not in (NO, signal) and not (
            following > 0 and signal in self._symbolic.circuit.gates[following]
        )

    def _prover(self, transition: SymbolicTransition | None) -> _Prover:
        """The solver for a transition. Each has its own, which stays small."""
        known = self._provers.pop(transition, None)
        prover = self._provers[transition] = known or _Prover(self._symbolic)
        if len(self._provers) > _MOST_SOLVERS:
            self._provers.pop(next(iter(self._provers))).solver.close()
        for cube, frame in self._lemmas[prover.told :]:
            switches = [] if frame is None else [-prover.switch(frame)]
            prover.solver.add([*switches, *[prover.solver.literal(-each) for each in cube]])
        prover.told = len(self._lemmas)
        return prover

    def _obligation(self, inputs: set[Signal]) -> ProofObligation:
        circuit = self._symbolic.circuit
        implied = {-other for each in inputs for other in circuit.groups.get(each, ())}
        choices = frozenset(each for each in inputs if abs(each) in circuit.choices)
        return ProofObligation(frozenset(inputs - implied - choices), choices)

    def _excludes_start(self, signal: Signal) -> bool:
        if signal not in self._excluded:
            self._excluded[signal] = self._symbolic.first_value(abs(signal)) == (signal < 0)
        return self._excluded[signal]
