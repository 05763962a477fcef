"""Random documents do in our model just what they do in QtScxml."""

import random

import pytest
from msgspec.structs import replace

from tests.formats.reading import imported
from tests.language.strategies import EFFORT
from workbench.ir.lower.configurations import Configuration
from workbench.model.machines import EventDeclaration

pytest.importorskip("PySide6.QtScxml", reason="QtScxml comes with the extra `ci`.")
from tests.oracles.qt_scxml import Follower, in_qt

OUTSIDE = ("a", "b", "c")
INSIDE = ("x", "y", "x.deep")
AWAITED = (*OUTSIDE, *OUTSIDE, "x", "y", "x.*", "error", "done.state", "done.invoke", "")
TESTS = ("v == 1", "v", "w === undefined", "w.z == 1", "typeof w == 'number'", "_event.data.k == 1", "v + 1 > w")
CHILD = """<invoke id="{0}"><param name="p" expr="v"/><content><scxml version="1.0" datamodel="ecmascript">
<datamodel><data id="p"/></datamodel><state id="one"><transition cond="p == 1" target="end"/>
<transition event="x" target="end"><send target="#_parent" event="y"><param name="k" expr="1"/></send></transition>
</state><final id="end"/></scxml></content><finalize><assign location="w" expr="2"/></finalize></invoke>"""


class Document:
    """`h` records the order of the steps, and `n` keeps every macrostep finite."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.states, self.histories, self.has_child = [], [], False
        tree = [self.tree("state", 0) for _ in range(2)]
        data = '<data id="h" expr="0"/><data id="n" expr="0"/><data id="v" expr="[0][0]"/><data id="w"/>'
        self.text = (
            '<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0" datamodel="ecmascript" name="m">'
            f'<datamodel>{data}</datamodel><state id="top">{"".join(map(self.written, tree))}'
            f'<transition event="reset"><assign location="n" expr="0"/>{self.mark()}</transition></state></scxml>'
        )

    def tree(self, tag, depth):
        name, pick = f"s{len(self.states)}", self.random.choice
        self.states.append(name)
        children = []
        if tag == "parallel":
            children = [self.tree("state", depth + 1) for _ in range(2)]
        elif tag == "state" and depth < 3 and self.random.random() < 0.7 - depth / 5:
            tags = ["state", pick(["state", "state", "parallel", "final"])]
            children = [self.tree(each, depth + 1) for each in tags]
        if history := children and tag == "state" and self.random.random() < 0.5:
            self.histories.append(f"{name}h")
        return tag, name, children, history

    def written(self, node):
        tag, name, children, history = node
        # QtScxml starts in a history state that comes first, which the standard does not count as a child state.
        pick, parts = self.random.choice, list(map(self.written, children))
        for handler in ("onentry", "onentry", "onexit"):
            parts += [f"<{handler}>{self.block()}</{handler}>"] * (self.random.random() < 0.35)
        if history:
            default = f'<transition target="{pick(children)[1]}">{self.mark()}</transition>'
            parts.append(f'<history id="{name}h" type="{pick(["deep", "shallow"])}">{default}</history>')
        if tag == "state" and not self.has_child and self.random.random() < 0.1:
            self.has_child = True
            parts.append(CHILD.format("kid"))
        parts += (self.transition() for _ in range(0 if tag == "final" else self.random.randrange(4)))
        return f'<{tag} id="{name}">{"".join(parts)}</{tag}>'

    def transition(self):
        pick = self.random.choice
        event = pick(AWAITED)
        tests = (f"In('{pick(self.states)}')", *(TESTS if event in ("x", "y", "x.*") else TESTS[:3]))
        test = f" &amp;&amp; ({pick(tests).replace('>', '&gt;')})" * (self.random.random() < 0.4)
        target = pick([*self.states, *self.histories * 2, ""])
        parts = [f'event="{event}"' * bool(event), f'cond="n &lt; 4{test}"', f'target="{target}"' * bool(target)]
        count = '<assign location="n" expr="n + 1"/>'
        return (
            f'<transition {" ".join(parts)} type="{pick(["internal", "external"])}">{count}{self.block()}</transition>'
        )

    def mark(self):
        return f'<assign location="h" expr="{self.random.randrange(1000)} - h"/>'

    def block(self, depth=0):
        return self.mark() + "".join(self.action(depth) for _ in range(self.random.randrange(2))) + self.mark()

    def action(self, depth):
        pick = self.random.choice
        event = pick(INSIDE)
        simple = [
            f'<raise event="{event}"/>',
            f'<send event="{event}"><param name="k" expr="v"/></send>',
            f'<assign location="{pick("vw")}" expr="{pick(["1", "2", "v", "w", "w.z", "!v"])}"/>',
            '<log expr="typeof w.z"/>',
            '<foreach array="[1, 2]" item="v"><if cond="v == 2"><raise event="y"/></if></foreach>',
        ]
        if depth or self.random.random() < 0.8:
            return pick(simple)
        return f'<if cond="{pick(TESTS[:3])}">{self.block(1)}<else/>{self.block(1)}</if>'


@pytest.fixture
def deepest_first(monkeypatch):
    """Of two transitions in conflict QtScxml prefers the deeper one, where the standard prefers the earlier."""
    standard = Configuration._compatible

    def as_in_qt(self, arrows):
        kept = standard(self, sorted(arrows, key=lambda arrow: -len(self.layout.around(arrow.sources[0]))))
        return [arrow for arrow in arrows if arrow in kept]

    monkeypatch.setattr(Configuration, "_compatible", as_in_qt)


@pytest.mark.parametrize("batch", range(2 * EFFORT))
def test_random_documents(qapp, tmp_path, deepest_first, batch):
    looks = []
    for seed in range(10 * batch, 10 * batch + 10):
        document = Document(seed)
        project = imported(tmp_path / "m.scxml", document.text).project
        declared = [EventDeclaration(each, "outside") for each in (*OUTSIDE, "reset")]
        follower = Follower(replace(project, events=(EventDeclaration("*", "internal"), *declared)), "hn")
        events = [each for _ in range(5) for each in ("reset", document.random.choice(OUTSIDE))]
        for event, observed in zip([None, *events], in_qt(tmp_path / "m.scxml", events, "hn"), strict=True):
            if event:
                follower.send(event)
            looks.append(follower.narrow(observed))
    assert looks.count(1) > 0.9 * len(looks)
