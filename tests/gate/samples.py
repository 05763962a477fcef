"""Small projects with known verdicts."""

import json
from datetime import date, timedelta

from msgspec.structs import replace

from workbench.formats import project_file, registry
from workbench.formats.files import save_all
from workbench.language.parsing import parse_condition, parse_property, parse_steps, parse_variable
from workbench.model.expressions import constant
from workbench.model.project import Project
from workbench.model.rules import Rule, Variable

NEXT_WEEK = date.today() + timedelta(days=7)


def rule(name, when, then):
    thing = when.partition(".")[0]
    return Rule(name, parse_condition(when), parse_steps(then), thing=thing if thing.isidentifier() else "")


def project(*rules, claims=None, start=None, **fields):
    properties = tuple(parse_property(text, name) for name, text in (claims or {}).items())
    variables = tuple(Variable(parse_variable(name), initial=constant(held)) for name, held in (start or {}).items())
    return Project(rules=rules, properties=properties, variables=variables, **fields)


def with_rules(base, *rules):
    return replace(base, rules=rules)


def saved(content, path):
    save_all(registry.render(content, path))
    return path


def reopened(content):
    return project_file.read(project_file.write(content))


def exported_ids(path):
    return [each["id"] for each in json.loads(path.read_text(encoding="utf-8"))["rules"]]


def blocking(report):
    return [finding for finding in report.findings if finding.blocks]


OPEN = rule("open", "vent.temp > 25", 'vent.state := "open"')
SHUT = rule("shut", "vent.rain == true", 'vent.state := "shut"')
LAMP = rule("lamp", "hall.motion == true", 'hall.light := "on"')
FOLLOW = rule("follow", 'hall.light == "on"', 'stairs.light := "on"')

CLEAN = project(OPEN, LAMP)
CLASH = project(OPEN, SHUT, LAMP)
CASCADE = project(LAMP, FOLLOW)
