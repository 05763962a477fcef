import random

from msgspec.structs import replace

from tests.ui.samples import example, hall, rule
from workbench.language.expression_parser import Context
from workbench.model import edits
from workbench.model.project import Project
from workbench.ui.inventory import Inventory
from workbench.ui.widgets.vocabulary import words


def contents(names):
    counts = {category: counts for category, counts in names._counts.items() if counts}
    return counts, set(names.things), names.agents, [names.variables_of("thing", each) for each in sorted(names.things)]


def test_an_updated_inventory_equals_a_new_one_and_leaves_the_earlier_one_alone():
    chance = random.Random(3)
    stock = [*example("warehouse").rules, *example("dosing-agent").rules, *hall().rules]
    names = Inventory(Project(rules=tuple(stock)))
    for _ in range(200):
        rules, before = list(names.project.rules), contents(Inventory(names.project))
        start = chance.randrange(len(rules) + 1)
        rules[start : start + chance.randrange(3)] = chance.sample(stock, chance.randrange(3))
        project = replace(names.project, rules=tuple(rules), things=tuple(chance.sample("abc", chance.randrange(2))))
        earlier, names = names, Inventory(project, names)
        assert contents(names) == contents(Inventory(project)) and contents(earlier) == before


def test_completions_are_spelled_as_they_must_be_typed():
    project = edits.put_rule(hall(), rule("door", '`front door`.state == "a b"'))
    assert {"`front door`.state", '"a b"', "env.hour"} <= set(words(project))
    assert words(project, Context("fan"))[0] == "fan.speed"
    assert "ph" in words(example("dosing-agent"), Context(tenant="plant"))
