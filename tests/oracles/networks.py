"""Explores a RandomNetwork state by state, in whole time steps, straight from UPPAAL's definitions."""

import operator
from itertools import product

_TESTS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq}
_BEYOND = 4  # Above every constant.


class Explored:
    """A state is (locations, x, y, n). `following` has each one's successors, by a step or by one time unit."""

    def __init__(self, network):
        self._processes = network.processes
        self.start = (tuple(0 for _ in self._processes), 0, 0, 0)
        self.following, pending = {}, [self.start]
        for state in pending:
            if state not in self.following:
                self.following[state] = [each for each in self._successors(state) if self._is_allowed(each)]
                pending += self.following[state]

    def lasting(self, holds):
        """The states with a maximal run on which the condition holds throughout."""
        kept = set(filter(holds, self.following))
        while lost := {s for s in kept if self.following[s] and kept.isdisjoint(self.following[s])}:
            kept -= lost
        return kept

    def _is_allowed(self, state):
        clocks = dict(zip("xy", state[1:], strict=False))
        bounds = (process[1][at] for process, at in zip(self._processes, state[0], strict=True))
        return all(clocks[bound[0]] <= bound[1] for bound in bounds if bound)

    def _successors(self, state):
        locations, x, y, n = state
        kinds = [process[0][at] for process, at in zip(self._processes, locations, strict=True)]
        steps = list(self._steps(state))
        if not any(kinds) and not any(step[0][1][4] == "u!" for step in steps):
            yield locations, min(x + 1, _BEYOND), min(y + 1, _BEYOND), n
        for step in steps:
            if "commit" not in kinds or any(kinds[who] == "commit" for who, _ in step):
                moved, clocks, count = list(locations), {"x": x, "y": y}, n
                for who, (_, target, _, _, _, reset, update) in step:
                    moved[who], clocks[reset] = target, 0
                    count = (count * update + 1) % 3 if update else count
                yield tuple(moved), clocks["x"], clocks["y"], count

    def _steps(self, state):
        clocks = {"x": state[1], "y": state[2]}
        enabled = [
            (who, edge)
            for who, (_, _, edges) in enumerate(self._processes)
            for edge in edges
            if edge[0] == state[0][who] and edge[3] in (None, state[3])
            if all(_TESTS[sign](clocks[clock], bound) for clock, sign, bound in edge[2])
        ]
        for first in enabled:
            sync = first[1][4]
            hearers = [each for each in enabled if each[0] != first[0] and each[1][4] == sync.replace("!", "?")]
            if not sync:
                yield [first]
            elif sync == "all!":
                groups = [[each for each in hearers if each[0] == who] for who in range(len(self._processes))]
                yield from ([first, *others] for others in product(*filter(None, groups)))
            elif sync.endswith("!"):
                yield from ([first, each] for each in hearers)
