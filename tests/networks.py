"""Projects of templates from UPPAAL's text form, and random networks that TChecker can also read."""

import random
import tempfile
from pathlib import Path

from tests.sketch import verified
from workbench.formats import registry


def network(text, *queries):
    with tempfile.TemporaryDirectory() as folder:
        model, asked = Path(folder, "model.xta"), Path(folder, "model.q")
        model.write_text(text)
        asked.write_text("\n".join(queries))
        return registry.read([model, asked] if queries else [model]).project


def answers(pool, project):
    """True, False, or the message of a property that is undecided."""
    report = verified(pool, project)
    assert not [each for each in report.unverified if each.reason == "crash" or not each.subject]
    return [{"holds": True, "violated": False}.get(each.status, each.message) for each in report.properties]


def assert_answers(pool, text, expected):
    assert dict(zip(expected, answers(pool, network(text, *expected)), strict=True)) == expected


class RandomNetwork:
    """Processes over two clocks and a counter, with closed bounds, so that whole time steps reach all that can be.

    An edge is (source, target, clock tests, counter test, sync, reset, new counter value).
    """

    CHANNELS = ("a", "b", "u", "all")  # `u` is urgent, and `all` a broadcast.

    def __init__(self, seed, urgent_channels=True):
        chance = self._chance = random.Random(seed)
        self._channels = [each for each in self.CHANNELS if urgent_channels or each != "u"]
        self.processes = [self._process() for _ in range(chance.randint(2, 3))]
        self.processes += [self.processes[-1]] * (chance.random() < 0.4)

    def _process(self):
        chance = self._chance
        kinds = ["", *chance.choices(("", "urgent", "commit"), (6, 1, 1), k=2)]
        bounds = [(chance.choice("xy"), chance.randint(1, 3)) if chance.random() < 0.4 else None for _ in kinds]
        edges = [self._edge(source) for source in (0, 1, 2, *chance.choices(range(3), k=chance.randint(0, 2)))]
        return kinds, bounds, edges

    def _edge(self, source):
        chance = self._chance
        sync = chance.choice(self._channels) + chance.choice("!?") if chance.random() < 0.55 else ""
        is_timed = sync not in ("u!", "u?", "all?") and chance.random() < 0.5
        tests = [(chance.choice("xy"), chance.choice(("<=", ">=", "==")), chance.randint(0, 3))] * is_timed
        counter = chance.choice((None, None, 0, 1, 2))
        return (
            source,
            chance.randrange(3),
            tests,
            counter,
            sync,
            chance.choice(("", "x", "y")),
            chance.choice((0, 0, 1, 2)),
        )

    def xta(self):
        lines = ["clock x, y; int[0,2] n; chan a, b; urgent chan u; broadcast chan all;"]
        for number, (kinds, bounds, edges) in enumerate(self.processes):
            states = (f"l{at}" + (f"{{{each[0]} <= {each[1]}}}" if each else "") for at, each in enumerate(bounds))
            marks = "".join(f"{kind} l{at}; " for at, kind in enumerate(kinds) if kind)
            written = []
            for source, target, tests, counter, sync, reset, update in edges:
                guard = [" ".join(map(str, each)) for each in tests] + [f"n == {counter}"] * (counter is not None)
                updates = [f"{reset} = 0"] * bool(reset) + [f"n = (n * {update} + 1) % 3"] * bool(update)
                labels = (("guard", " && ".join(guard)), ("sync", sync), ("assign", ", ".join(updates)))
                written.append(f"l{source} -> l{target} {{ {''.join(f'{k} {v}; ' for k, v in labels if v)}}}")
            lines.append(
                f"process P{number}() {{ state {', '.join(states)}; {marks}init l0; trans {', '.join(written)}; }}"
            )
        return "\n".join([*lines, f"system {', '.join(f'P{at}' for at in range(len(self.processes)))};"])

    def tchecker(self):
        """TChecker runs a joint step in the order of its processes, so a first and a last one do the counting."""
        count = len(self.processes)
        lines = ["system:s", "clock:1:x", "clock:1:y", "int:1:0:2:0:n", "event:tau"]
        lines += [f"int:1:0:2:0:k{at}" for at in ("s", *range(count))]
        lines += [f"event:{name}_{end}" for name in self.CHANNELS for end in "sr"] + ["event:count"]
        for number, (kinds, bounds, edges) in enumerate(self.processes):
            lines.append(f"process:P{number}")
            for at, (kind, bound) in enumerate(zip(kinds, bounds, strict=True)):
                marks = ["initial:"] * (at == 0) + {"": [], "urgent": ["urgent:"], "commit": ["committed:"]}[kind]
                marks += [f"invariant:{bound[0]}<={bound[1]}"] if bound else []
                lines.append(f"location:P{number}:l{at}{{{':'.join([*marks, f'labels:P{number}_l{at}'])}}}")
            for source, target, tests, counter, sync, reset, update in edges:
                guard = ["".join(map(str, each)) for each in tests] + [f"n=={counter}"] * (counter is not None)
                noted = f"k{'s' if sync.endswith('!') else number}={update}" if sync else f"n=(n*{update}+1)%3"
                updates = [f"{reset}=0"] * bool(reset) + [noted] * bool(update)
                event = sync.replace("!", "_s").replace("?", "_r") or "tau"
                parts = [f"provided:{'&&'.join(guard)}"] * bool(guard) + [f"do:{';'.join(updates)}"] * bool(updates)
                lines.append(f"edge:P{number}:l{source}:l{target}:{event}{{{':'.join(parts)}}}")
        counting = ";".join(f"if k{at}>0 then n=(n*k{at}+1)%3;k{at}=0 end" for at in ("s", *range(count)))
        lines += ["process:C", "location:C:c{initial:}", f"edge:C:c:c:count{{do:{counting}}}"]
        users = {
            sync: [at for at, (_, _, edges) in enumerate(self.processes) if any(edge[4] == sync for edge in edges)]
            for sync in (name + mark for name in self.CHANNELS for mark in "!?")
        }
        for name in "ab":
            # An event in no synchronisation would be taken alone, so each also gets a partner that never comes.
            pairs = [(s, r) for s in users[f"{name}!"] for r in users[f"{name}?"] if s != r]
            lines += [f"sync:P{s}@{name}_s:P{r}@{name}_r:C@count" for s, r in pairs]
        lines += [
            f"sync:P{at}@{sync.replace('!', '_s').replace('?', '_r')}:C@tau"
            for sync, each in users.items()
            for at in each
        ]
        for sender in users["all!"]:
            lines.append(
                f"sync:P{sender}@all_s{''.join(f':P{r}@all_r?' for r in users['all?'] if r != sender)}:C@count"
            )
        return "\n".join(lines) + "\n"
