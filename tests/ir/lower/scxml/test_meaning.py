"""What verification says of SCXML documents, and of steps in Mermaid that are not understood."""

import pytest
from msgspec.structs import replace

from tests.formats.reading import exported_and_read, imported
from tests.sketch import verified
from workbench.language.parsing import parse_property
from workbench.model.machines import EventDeclaration

ENDS = '<final id="good"/><final id="bad"/>'


def state(entry, good, more=""):
    ways = f'<transition {good} target="good"/><transition event="*" target="bad"/>'
    return f'<state id="s"><onentry>{entry}</onentry>{more}{ways}</state>'


def child(body, attributes="", more=""):
    return f'<invoke id="kid" {attributes}>{more}<content><scxml version="1.0">{body}</scxml></content></invoke>'


@pytest.fixture
def read(tmp_path):
    opening = '<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0" name="m">'
    data = '<datamodel><data id="v"/><data id="list" expr="[1, 2]"/></datamodel>'
    return lambda body: imported(tmp_path / "m.scxml", f"{opening}{data}{body}{ENDS}</scxml>").project


@pytest.fixture
def statuses(pool):
    def decide(project, *claims, closed=True):
        properties = tuple(parse_property(text, f"p{at}") for at, text in enumerate(claims))
        events = (EventDeclaration("*", "internal"),) if closed else ()
        return [
            each.status for each in verified(pool, replace(project, properties=properties, events=events)).properties
        ]

    return decide


@pytest.mark.parametrize(
    "body",
    [
        state('<assign location="v" expr="v.x"/><raise event="on"/>', 'event="error.execution"'),
        state('<send event="late" delay="2s"/><send event="soon" delay="1500ms"/>', 'event="soon"'),
        state('<send id="a" event="a" delay="1s"/><send event="b" delay="2s"/><cancel sendid="a"/>', 'event="b"'),
        state('<send event="outer"/><raise event="inner"/>', 'event="inner"'),
        state('<foreach array="list" item="v"><if cond="v == 2"><raise event="two"/></if></foreach>', 'event="two"'),
        state('<send event="e"><param name="k" expr="list[1]"/></send>', 'event="e" cond="_event.data.k === 2"'),
        state('<send event="e" target="nowhere"/><raise event="on"/>', 'event="error"'),
        state("<script>v = 1; v++</script><raise event='e'/>", 'event="e" cond="v == 2"'),
        state('<send event="t" delay="1s"/>', 'event="done.invoke.kid"', child('<final id="z"/>')),
        state(
            '<send event="t" delay="1s"/>',
            'event="t"',
            child('<state id="a"><onentry><send event="e" target="#_parent" delay="2s"/></onentry></state>'),
        ),
        state(
            "",
            'event="done.invoke" cond="v == 7"',
            child(
                '<datamodel><data id="p"/></datamodel><final id="z"><donedata><content expr="p"/></donedata></final>',
                more='<param name="p" expr="7"/><finalize><assign location="v" expr="_event.data"/></finalize>',
            ),
        ),
    ],
)
def test_exact_outcomes(read, statuses, tmp_path, body):
    project = exported_and_read(read(body), tmp_path / "again.scxml")
    assert statuses(project, "eventually m is good", "never m is bad") == ["holds", "holds"]


@pytest.mark.parametrize(
    "body",
    [
        state("<script>launch()</script><raise event='e'/>", 'event="e"'),
        state('<foreach array="find()" item="v"><raise event="other"/></foreach><raise event="e"/>', 'event="e"'),
        state('<send event="e" delay="9s"/>', 'event="e"', '<invoke src="other.scxml"/>'),
        state('<send event="e" delay="9s"/><send event="t" delayexpr="wait()"/>', 'event="e"'),
        state('<x:act xmlns:x="urn:x"/><raise event="e"/>', 'event="e"'),
        '<state id="s"><onentry><raise event="e"/><x:act xmlns:x="urn:x"/></onentry><transition event="e" target="t"/>'
        '</state><state id="t"><transition event="second" target="bad"/></state>',
        '<state id="s"><onentry><x:act xmlns:x="urn:x"/></onentry><transition event="e" target="t"/>'
        '</state><state id="t"><transition event="second" target="bad"/></state>',
    ],
)
def test_what_is_not_translated_may_do_anything_of_its_kind(read, statuses, body):
    assert statuses(read(body), "never m is bad") != ["holds"]


def test_a_foreign_element_leaves_a_document_with_outside_events_decided(read, statuses):
    body = '<state id="s"><onentry><raise event="e"/><x:act xmlns:x="urn:x"/></onentry>'
    project = read(body + '<transition event="e" target="good"/></state>')
    assert statuses(project, "never m is bad", "never m is good", closed=False) == ["holds", "violated"]


def test_a_delayed_send_that_is_repeated_and_never_cancelled(read, statuses):
    body = '<state id="off"><transition event="press" target="on"/></state><state id="on">'
    body += '<onentry><send event="out" delay="2s"/></onentry><transition event="press" target="on"/>'
    project = read(body + '<transition event="out" target="good"/></state>')
    claims = ("m is on leads to m is good within 2", "m is on leads to m is good within 1")
    assert statuses(project, *claims, closed=False) == ["holds", "violated"]


@pytest.mark.parametrize(("step", "holds"), [("n++", False), ("n = 0", True), ("bump()", False)])
def test_a_mermaid_step_never_does_nothing(statuses, tmp_path, step, holds):
    counter = '%% workbench variable {"var": "n", "type": "integer", "initial": "0"}'
    text = f"stateDiagram\n{counter}\n[*] --> a\na --> b : go / {step}\nb --> a : back / n = 0"
    assert (statuses(imported(tmp_path / "m.mmd", text).project, "never n == 1", closed=False) == ["holds"]) == holds
