"""Automations and scripts to rules."""

import re
from collections import Counter
from typing import Any

from msgspec.structs import replace

from workbench.formats.home_assistant.actions import read_steps, read_variables
from workbench.formats.home_assistant.conditions import read_conditions
from workbench.formats.home_assistant.configuration import HomeConfiguration
from workbench.formats.home_assistant.documents import Broken, Mapping, Rejected, Unreadable, place_of
from workbench.formats.home_assistant.excerpts import Excerpts
from workbench.formats.home_assistant.fingerprints import fingerprinted
from workbench.formats.home_assistant.sections import run_mode, section_key
from workbench.formats.home_assistant.triggers import read_triggers
from workbench.ir.lower.home.literals import as_json, is_false
from workbench.model.expressions import FALSE, MAX_NESTING
from workbench.model.problems import Problem
from workbench.model.refs import Ref
from workbench.model.rules import Gap, Rule
from workbench.model.sources import Source
from workbench.model.steps import Step, blocks_of

_MAX_DEPTH = MAX_NESTING // 2 - 4  # An option of a `choose` takes two levels of the text form.
_TESTS_TRIGGER = re.compile(r"""trigger\.id|trigger\[|"condition": "trigger\"""")


def automation_rule(name: str, item: dict[Any, Any]) -> Rule:
    """Reads an automation, whose includes and blueprint are filled in, as a rule. Raises Unreadable."""
    on = read_triggers(item.get(section_key(item, "triggers")), is_numbered(item))
    return Rule(
        name,
        read_conditions(item.get(section_key(item, "conditions"))),
        _checked(read_steps(item.get(section_key(item, "actions")))),
        on=tuple(on),
        description=_alias_of(item),
        enabled=bool(on) and item.get("enabled") is not False and not is_false(item.get("initial_state")),
        variables=read_variables(item.get("trigger_variables")) + read_variables(item.get("variables")),
        **run_mode(item),
    )


def script_rule(entity: str, item: dict[Any, Any]) -> Rule:
    """Reads a script as a rule. Raises Unreadable."""
    steps, variables = _checked(read_steps(item.get("sequence"))), read_variables(item.get("variables"))
    return Rule(entity, then=steps, description=str(item.get("alias") or ""), variables=variables, **run_mode(item))


def is_numbered(item: dict[Any, Any]) -> bool:
    """Whether the automation asks which trigger started it."""
    return bool(_TESTS_TRIGGER.search(as_json(item)))


def _alias_of(item: dict[Any, Any]) -> str:
    """The alias of an automation, unless that is its id here."""
    return str(item.get("alias") or "") if item.get("id") else ""


def _checked(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    def depth(block: tuple[Step, ...]) -> int:
        return 1 + max((depth(inner) for step in block for inner in blocks_of(step)), default=0)

    if depth(steps) > _MAX_DEPTH:
        raise Unreadable(f"its steps are nested more than {_MAX_DEPTH} levels deep")
    return steps


class RuleReader:
    """Reads all the automations and scripts of a configuration. What cannot be read becomes a rule with a gap."""

    def __init__(self, configuration: HomeConfiguration) -> None:
        self.rules: list[Rule] = []
        self.scripts: list[Rule] = []
        self.sources: list[Source] = []
        self._configuration = configuration
        self._folder = configuration.folder
        self._taken = Counter(configuration.scripts.keys())
        excerpts = Excerpts(self._folder)
        for item in configuration.automations:
            name = self._identify(item)
            if isinstance(item, Unreadable):
                self._add_failed(self.rules, item, Source(name, item.place.partition(", line")[0], 1, ""))
            elif isinstance(item, Broken):
                self._add_failed(self.rules, item.error, Source(name, item.document.path, item.line, item.text))
            else:
                self._add(name, item, "automation", excerpts)
        excerpts = Excerpts(self._folder)
        for entity, given in configuration.scripts.items():
            try:
                if not isinstance(script := self._folder.follow(given), Mapping):
                    raise Rejected("a script is a mapping with a sequence", place_of(script))
                self._add(entity, script, "script", excerpts)
            except Unreadable as error:
                self._add_failed(self.scripts, error, Source(entity, error.place.partition(", line")[0], 1, ""))

    def add_stand_in(self, rule: Rule, origin: object) -> None:
        """Adds a rule that runs as an automation does, but has no text to export."""
        rule = replace(rule, id=self._unique(rule.id))
        path, line = (origin.document.path, origin.line) if isinstance(origin, Mapping) else ("", 1)
        self._keep(self.rules, rule, Source(rule.id, path, line, ""))

    def _keep(self, rules: list[Rule], rule: Rule, source: Source) -> None:
        rules.append(rule)
        self.sources.append(fingerprinted(source, rule))

    def _identify(self, item: Mapping | Broken | Unreadable) -> str:
        if isinstance(item, Unreadable):
            return self._unique(item.place or "the configuration")
        if isinstance(item, Broken):
            return self._unique(f"{item.document.path}, line {item.line}")
        given = next((str(item[key]).strip() for key in ("id", "alias") if item.get(key) not in (None, "")), "")
        name = self._unique(given or item.place)
        if given and name != given:
            message = f"'{given}' names an earlier automation too, so this one is '{name}'"
            self._folder.notes.append(Problem(item.place, message))
        return name

    def _unique(self, wanted: str) -> str:
        name = wanted
        while self._taken[name]:
            self._taken[wanted] += 1
            name = f"{wanted} ({self._taken[wanted]})"
        self._taken[name] += 1
        return name

    def _add(self, name: str, item: Mapping, domain: str, excerpts: Excerpts) -> None:
        configuration, rules = self._configuration, self.rules if domain == "automation" else self.scripts
        configuration.note_repeated_keys(item)
        expanded, entity = None, configuration.entity_of(item) if domain == "automation" else ""
        try:
            expanded = self._folder.expand(item)
            filled = configuration.with_blueprint(expanded, domain)
            rule = automation_rule(name, filled) if domain == "automation" else script_rule(name, filled)
        except (Unreadable, RecursionError) as error:
            cause = error if isinstance(error, Unreadable) else Unreadable("it is nested too deeply")
            self._add_failed(rules, cause, excerpts.source(name, item, expanded), entity, _alias_of(item))
            return
        blueprint = expanded["use_blueprint"]["path"] if "use_blueprint" in expanded else ""
        gaps = tuple(Gap(f"{item.place}: {doubt}") for doubt in configuration.doubts(item))
        self._keep(
            rules, replace(rule, entity=entity, blueprint=blueprint, gaps=gaps), excerpts.source(name, item, expanded)
        )

    def _add_failed(
        self, rules: list[Rule], error: Unreadable, source: Source, entity: str = "", alias: str = ""
    ) -> None:
        place, what = (
            error.place or f"{source.path}, line {source.line}",
            "automation" if rules is self.rules else "script",
        )
        is_rejected = isinstance(error, Rejected)
        message = f"Home Assistant will not load this {what}: {error.message}" if is_rejected else error.message
        self._folder.notes.append(Problem(place, message, Ref("rule", source.rule) if rules is self.rules else None))
        rule = Rule(source.rule, description=alias, gaps=(Gap(f"{place}: {message}"),), entity=entity)
        self._keep(rules, replace(rule, when=FALSE) if is_rejected else rule, source)
