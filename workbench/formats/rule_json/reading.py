"""Rule JSON to a project. Every fault is reported, each with its line."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from workbench.formats.json_places import JsonPath, JsonPlaces, syntax_problem
from workbench.formats.rule_json import terms
from workbench.formats.rule_json.terms import TermError, shown
from workbench.model.expressions import MAX_DIGITS, TRUE, Compare, Expr, Scope, Value, Var, all_of
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project, Settings
from workbench.model.properties import EMPTY_CONJUNCTION, Property
from workbench.model.rules import Agent, Rule, Variable

T = TypeVar("T")

RULE_FIELDS = frozenset(
    {"id", "thing_id", "agent_id", "trigger", "actions", "invocations", "capability_grants"}
    | {"authority_required", "priority", "description"}
)
_USUAL_FIELDS = frozenset({"id", "thing_id", "trigger", "actions"})
_ALWAYS: Expr = TRUE
_TOP_FIELDS = frozenset({"rules", "jurisdictions", "initial", "properties", "name", "description"})
_PROPERTY_FIELDS = frozenset({"id", "never", "eventually"})


class _Repeating(dict[str, Any]):
    """An object that gives a key twice. JSON readers disagree on which value counts."""

    repeated: str


class _NotUsualError(Exception):
    """The text has a fault, or something shaped like a rule outside the list of rules."""


def read(text: str) -> Project:
    with suppress(_NotUsualError):
        return _StreamingReader(text).project()
    reader = _RuleJsonReader(text)
    project = reader.project()
    if reader.problems:
        raise ProblemsError(reader.problems)
    return project


def remarks(project: Project) -> tuple[Problem, ...]:
    """A remark for each field that a runtime may act on, and of which no check knows."""
    holders = {key: rule.id for rule in reversed(project.rules) if rule.extra for key in json.loads(rule.extra)}
    return tuple(
        Problem(f"rule {shown(rule)}", f"the field {shown(key)} is kept for the export, but no check reads it")
        for key, rule in sorted(holders.items())
    )


class _RuleJsonReader:
    def __init__(self, text: str) -> None:
        self.problems: list[Problem] = []
        self._places = JsonPlaces(text)
        self._repeats = False
        try:
            self._document = json.loads(text, object_pairs_hook=self._object, parse_int=_integer)
        except json.JSONDecodeError as error:
            raise ProblemsError([syntax_problem(error)]) from None
        except RecursionError:
            raise ProblemsError([Problem("", "the JSON is nested too deeply")]) from None

    def project(self) -> Project:
        document = self._document
        if self._repeats:
            self._report_repeats()
        if isinstance(document, list):
            return Project(rules=self._rules(document, ()))
        if not isinstance(document, dict) or not isinstance(document.get("rules"), list):
            self._fault((), 'rule JSON is a list of rules, or an object with the list under "rules"')
            return Project()
        self._only(document, _TOP_FIELDS, ())
        allowed = self._each(document, "jurisdictions", (), terms.jurisdiction)
        return Project(
            name=self._field(document, "name", (), _text, "", required=False),
            description=self._field(document, "description", (), _text, "", required=False),
            rules=self._rules(document["rules"], ("rules",)),
            variables=self._initial(self._each(document, "initial", (), terms.binding)),
            properties=self._each(document, "properties", (), _property),
            settings=Settings(jurisdictions=None if document.get("jurisdictions") is None else allowed),
        )

    def _rules(self, entries: list[Any], path: JsonPath) -> tuple[Rule, ...]:
        rules = []
        first_use: dict[str, int] = {}
        for index, entry in enumerate(entries):
            if not isinstance(entry, (Rule, dict)):
                self._fault((*path, index), f"a rule is an object, not {shown(entry)}")
                continue
            rule = entry if isinstance(entry, Rule) else self._rule(entry, (*path, index))
            if rule.id and first_use.setdefault(rule.id, index) != index:
                line = self._places.lines.line(self._places.offset((*path, first_use[rule.id], "id")))
                self._fault((*path, index, "id"), f"this id is already used on line {line}")
            rules.append(rule)
        return tuple(rules)

    def _rule(self, entry: dict[str, Any], path: JsonPath) -> Rule:
        field = self._field
        agent, thing = None, ""
        if "agent_id" in entry:
            agent = field(entry, "agent_id", path, _agent, Agent("", ""))
            if "thing_id" in entry:
                self._fault(path, "a rule has a thing_id or an agent_id, not both")
        else:
            thing = field(entry, "thing_id", path, _name, "")
        if "actions" not in entry and "invocations" not in entry:
            self._fault(path, f'"{"invocations" if agent else "actions"}" is missing')
        then = self._each(entry, "actions", path, terms.step)
        if "invocations" in entry or "capability_grants" in entry:
            then += self._each(entry, "invocations", path, terms.step)
            then += self._each(entry, "capability_grants", path, terms.grant)
        scope: Scope = "tenant" if agent else "thing"
        owner = agent.tenant if agent else thing
        when = field(entry, "trigger", path, lambda term: terms.trigger(term, scope, owner), _ALWAYS)
        return Rule(
            field(entry, "id", path, _name, ""),
            when,
            then,
            thing,
            agent,
            field(entry, "priority", path, _level, 1, required=False),
            field(entry, "authority_required", path, _level, 0, required=False),
            description=field(entry, "description", path, _text, "", required=False),
            extra="" if entry.keys() <= RULE_FIELDS else self._extra(entry, path),
        )

    def _extra(self, entry: dict[str, Any], path: JsonPath) -> str:
        extra = {key: each for key, each in entry.items() if key not in RULE_FIELDS}
        for key in extra:
            # A misspelt field would be ignored, and what it says would never be checked.
            if (meant := _nearest(key, RULE_FIELDS)) and meant not in entry:
                self._fault((*path, key), f'there is no field {shown(key)}; is "{meant}" meant?')
        return json.dumps(extra, ensure_ascii=False)

    def _initial(self, bindings: tuple[tuple[Var, Value], ...]) -> tuple[Variable, ...]:
        values: dict[Var, Value] = {}
        for index, (var, value) in enumerate(bindings):
            if values.setdefault(var, value) != value:
                self._fault(("initial", index), "this variable already has a different initial value")
        return tuple(Variable(var, initial=value) for var, value in values.items())

    def _field(
        self,
        holder: dict[str, Any],
        key: str,
        path: JsonPath,
        read: Callable[[Any], T],
        stand_in: T,
        required: bool = True,
    ) -> T:
        """Reads one field of an object. After a fault it gives the stand-in, so that reading goes on."""
        if key not in holder:
            if required:
                self._fault(path, f'"{key}" is missing')
            return stand_in
        try:
            return read(holder[key])
        except TermError as error:
            self._fault((*path, key), *error.args)
            return stand_in

    def _each(self, holder: dict[str, Any], key: str, path: JsonPath, read: Callable[[Any], T]) -> tuple[T, ...]:
        entries = holder.get(key)
        if not isinstance(entries, list):
            if entries is not None:
                self._fault((*path, key), f"expected a list, not {shown(entries)}")
            return ()
        results = []
        for index, entry in enumerate(entries):
            try:
                results.append(read(entry))
            except TermError as error:
                self._fault((*path, key, index), *error.args)
        return tuple(results)

    def _only(self, holder: dict[str, Any], fields: Collection[str], path: JsonPath) -> None:
        for key in holder:
            if key not in fields:
                self._fault((*path, key), f"there is no such field; the fields are {', '.join(sorted(fields))}")

    def _fault(self, path: JsonPath, *messages: str) -> None:
        parts = [self._places.lines.place(self._places.offset(path))]
        holder = self._document
        for key in path:
            holder = holder[key]
            named = isinstance(key, int) and isinstance(holder, dict) and isinstance(holder.get("id"), str)
            if named and holder["id"]:
                parts[1:] = [f"{'property' if 'properties' in path[:1] else 'rule'} {shown(holder['id'])}"]
            elif isinstance(key, int):
                parts.append(f"entry {key + 1}")
            else:
                parts.append(key)
        self.problems += [Problem(", ".join(parts), message) for message in messages]

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) == len(pairs):
            return members
        self._repeats = True
        marked = _Repeating(members)
        marked.repeated = next(key for (key, _), first in zip(pairs, [*members, None], strict=False) if key != first)
        return marked

    def _report_repeats(self) -> None:
        pending: list[tuple[JsonPath, Any]] = [((), self._document)]
        while pending:
            path, node = pending.pop()
            if isinstance(node, _Repeating):
                self._fault((*path, node.repeated), "this key is given twice")
            members = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
            pending += reversed([((*path, key), member) for key, member in members])


class _StreamingReader(_RuleJsonReader):
    """Makes each rule of the usual form while the JSON is parsed, so that a large file is never held as a tree.

    It gives up at a fault, which only the base class can place.
    """

    def __init__(self, text: str) -> None:
        self._made = 0
        super().__init__(text)
        entries = self._document.get("rules") if isinstance(self._document, dict) else self._document
        if not isinstance(entries, list) or [*map(type, entries)].count(Rule) != self._made:
            raise _NotUsualError

    def _object(self, pairs: list[tuple[str, Any]]) -> Any:
        entry = dict(pairs)
        if len(pairs) != len(_USUAL_FIELDS) or entry.keys() != _USUAL_FIELDS or type(entry["actions"]) is not list:
            return super()._object(pairs)
        self._made += 1
        try:
            thing = terms.name(entry["thing_id"], "a name")
            when, then = terms.trigger(entry["trigger"], "thing", thing), tuple(map(terms.step, entry["actions"]))
            return Rule(terms.name(entry["id"], "a name"), when, then, thing)
        except Exception:  # Not only a TermError, since a term may hold what was taken for a rule.
            raise _NotUsualError from None

    def _fault(self, path: JsonPath, *messages: str) -> None:
        raise _NotUsualError


@lru_cache(maxsize=1024)  # A hit costs no call of Python code.
def _integer(digits: str) -> int:
    if len(digits) > MAX_DIGITS:
        raise ProblemsError([Problem(f"{digits[:12]}...", f"a number may have at most {MAX_DIGITS} digits")])
    return int(digits)


@lru_cache(maxsize=256)
def _nearest(key: str, fields: frozenset[str]) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(key.strip().lower(), fields, 1, 0.85)), None)


def _name(term: Any) -> str:
    return terms.name(term, "a name")


def _text(term: Any) -> str:
    if not isinstance(term, str | None):
        raise TermError(f"expected text, not {shown(term)}")
    return term or ""


def _level(term: Any) -> int:
    if type(term) not in (int, float) or not term >= 0 or term % 1 != 0:
        raise TermError(f"expected a whole number from 0, not {shown(term)}")
    return int(term)


def _agent(term: Any) -> Agent:
    if not isinstance(term, list) or len(term) != 2:
        raise TermError(f"expected [tenant, name], not {shown(term)}")
    return Agent(terms.name(term[0], "a tenant"), terms.name(term[1], "an agent"))


def _property(entry: Any) -> Property:
    if not isinstance(entry, dict) or len(entry) != 2 or "id" not in entry or not entry.keys() < _PROPERTY_FIELDS:
        raise TermError('a property is {"id", "never": [bindings]} or {"id", "eventually": binding}')
    bindings = entry["never"] if "never" in entry else [entry["eventually"]]
    if not isinstance(bindings, list):
        raise TermError(f'"never" needs a list of bindings, not {shown(bindings)}')
    condition = all_of(Compare("==", *terms.binding(each)) for each in bindings) if bindings else EMPTY_CONJUNCTION
    return Property(terms.name(entry["id"], "an id"), "never" if "never" in entry else "eventually", condition)
