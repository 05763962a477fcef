from xml.etree import ElementTree

from msgspec.structs import replace

from tests.diagrams.samples import (
    LAMP,
    LIGHT,
    arrow,
    door,
    home,
    state,
)
from workbench.diagrams.rule_diagram import RuleDiagram
from workbench.diagrams.state_diagram import StateDiagram
from workbench.diagrams.svg import diagram_svg
from workbench.model import edits
from workbench.model.findings import Finding
from workbench.model.refs import Ref

NASTY = '</text><script>"&\\N}->{ \x00\ud800\u2028' + "W" * 400


def test_users_text_stays_text_and_never_reaches_graphviz():
    project = replace(door(placed=False), rules=home().rules)
    for ref in (LIGHT, LAMP, state("open"), Ref("machine", "door")):
        project, _ = edits.rename(project, ref, NASTY)
    for machine, diagram in (("", RuleDiagram()), (NASTY, StateDiagram(NASTY))):
        assert "script" not in repr(next(diagram.update(project)))
        root = ElementTree.fromstring(diagram_svg(project, machine).encode())
        assert any("</text><script>" in words for words in root.itertext())
        assert not [each for each in root.iter() if "script" in each.tag]


def test_an_svg_shows_marks():
    marked = diagram_svg(door(), "door", [Finding("dead_end", "error", "", elements=(state("open"), arrow("t2")))])
    assert marked.count("#c92a2a") > 2 and "#c92a2a" not in diagram_svg(door(), "door")
