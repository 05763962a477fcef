"""Our schema against Home Assistant's validator."""

import json

from tests.home_assistant import grammar
from workbench.formats.home_assistant.documents import Rejected, YamlDocument, parse
from workbench.formats.home_assistant.schema import Schema, purposes

# Their integrations cannot be imported without further packages.
ABSENT = ("assist_satellite.",)


def our_refusals(text):
    config, schema = parse(YamlDocument("configuration.yaml", text)), Schema()
    try:
        doubts = [doubt for each in config["automation"] for doubt in schema.check(each, "automation")]
        return doubts + [doubt for each in config.get("script", {}).values() for doubt in schema.check(each, "script")]
    except Rejected as error:
        return [error.message]


def disagreements(texts, in_home_assistant):
    (theirs,) = in_home_assistant([{"texts": texts}])
    both = zip(texts, map(our_refusals, texts), theirs, strict=True)
    return [each for each in both if bool(each[1]) != bool(each[2])], sum(map(bool, theirs))


def test_both_load_the_samples(in_home_assistant):
    texts = [json.dumps(whole(part)) for part, whole in grammar.samples()]
    assert disagreements(texts, in_home_assistant) == ([], 0)


def test_both_refuse_the_same_mistakes(in_home_assistant):
    texts = list(grammar.mistakes())
    different, refused = disagreements(texts, in_home_assistant)
    assert different == []
    assert len(texts) / 2 < refused < len(texts) * 7 / 8


def test_both_know_the_same_kinds_named_for_a_purpose(in_home_assistant):
    forms = ({}, {"target": {"area_id": "a"}}, {"target": {"area_id": "a"}, "options": {"for": 5, "behavior": "all"}})
    texts = [
        json.dumps({"automation": [grammar.BARE | {f"{role}s": [{role: kind, **form}]}]})
        for role, kinds in (("trigger", purposes.TRIGGERS), ("condition", purposes.CONDITIONS))
        for kind in kinds
        for form in forms
        if not kind.startswith(ABSENT)
    ]
    assert disagreements(texts, in_home_assistant)[0] == []
