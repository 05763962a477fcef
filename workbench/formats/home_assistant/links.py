"""What one automation has to know of the others. They are read again if they were told too little."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from workbench.formats.home_assistant.scalars import OFF, STATE, domain_of
from workbench.formats.home_assistant.services import PASSING
from workbench.model.events import ENDS, Becomes, Change, Event, Trigger, trigger_variables
from workbench.model.expressions import Compare, Value, Var, walk
from workbench.model.footprints import reads
from workbench.model.rules import Rule
from workbench.model.steps import Await, Invoke, Raise, Stop, Write, flatten

# The rules that read an entity, watch its state or tell "ENTITY STATE" from the rest, hear an event, stop a script or
# a player, or are a script's variants; the scripts that a rule waits for, and the reverse; the topics that fit a
# wildcard; or the data of the calls that create a scene.
Question: TypeAlias = tuple[
    Literal["readers", "watchers", "hearers", "stoppers", "variants", "callees", "awaiters", "topics", "creations"], str
]


class Links:
    def __init__(self) -> None:
        self.asked = 0
        self._known: dict[Question, dict[str, None]] = {}
        self._told: dict[Question, object] = {}

    def exist(self, question: Question) -> bool:
        self.asked += 1
        answer = self._told[question] = question in self._known
        return answer

    def all(self, question: Question) -> list[str]:
        self.asked += 1
        answer = self._told[question] = list(self._known.get(question, ()))
        return answer

    def learn(self, rules: Sequence[Rule]) -> bool:
        """Whether an answer that was given is now known to be wrong."""
        told, self._told = self._told, {}
        known: dict[Question, dict[str, None]] = defaultdict(dict)
        wildcards = [topic for kind, topic in told if kind == "topics"]
        for rule in rules if told else ():
            for question, answer in _links_of(rule, wildcards):
                known[question][answer] = None
        self._known = dict(known)
        return any(
            answer != (question in known if isinstance(answer, bool) else list(known.get(question, ())))
            for question, answer in told.items()
        )


def triggers_of(rule: Rule) -> list[Trigger]:
    """With those that it waits for."""
    return [*rule.on, *(each for step in flatten(rule.then) if isinstance(step, Await) for each in step.on)]


def awaited_scripts(rule: Rule) -> list[str]:
    """The rules that stand for its calls, if a new run of it cancels them."""
    events = (each.name for each in triggers_of(rule) if isinstance(each, Event) and rule.mode == "restart")
    ends = (each for each in events if each.endswith(ENDS) and each.startswith(("script.", "automation.")))
    return list(dict.fromkeys(each.removesuffix(ENDS) for each in ends))


def _links_of(rule: Rule, wildcards: list[str]) -> Iterator[tuple[Question, str]]:
    steps = list(flatten(rule.then))
    heard = [each for each in triggers_of(rule) if isinstance(each, Event)]
    yield from ((("readers", var.owner), rule.id) for var in reads(rule))
    yield from ((("watchers", each), rule.id) for trigger in triggers_of(rule) for each in _watched(trigger))
    yield from ((("hearers", each.name), rule.id) for each in heard)
    yield from ((("stoppers", _script_of(each.rule)), rule.id) for each in steps if isinstance(each, Stop))
    for script in awaited_scripts(rule):
        yield from ((("callees", rule.id), script), (("awaiters", script), rule.id))
    switched = (each.target.owner for each in steps if isinstance(each, Write) and each.value == OFF)
    yield from ((("stoppers", each), rule.id) for each in switched if domain_of(each) == "media_player")
    if rule.on == (Event(rule.id),) and rule.id != _script_of(rule.id):
        yield ("variants", _script_of(rule.id)), rule.id
    for step in steps:
        if isinstance(step, Invoke) and (step.thing, step.command) == ("scene", "create"):
            yield ("creations", f"scene.{json.loads(step.details).get('scene_id')}"), step.details
    sent = [each.data for each in steps if isinstance(each, Raise) and each.event == "mqtt"]
    for data in (*sent, *(each.data for each in heard if each.name == "mqtt")):
        if isinstance(topic := dict(data).get("topic"), Value):
            yield from ((("topics", each), str(topic.data)) for each in wildcards if _fits(str(topic.data), each))


def _watched(trigger: Trigger) -> Iterator[str]:
    """A trigger that lists `opening` together with `open` does not tell them apart."""
    yield from (var.owner for var in trigger_variables([trigger]) if var.name == STATE)
    if isinstance(trigger, Change):
        ways = PASSING.get(domain_of(trigger.variable.owner), {})
        for states in ({each.data for each in side} for side in (trigger.source, trigger.target)):
            if not any({end, way} <= states for end, way in ways.items()):
                yield from (f"{trigger.variable.owner} {each}" for each in states)
    for node in walk(trigger.condition) if isinstance(trigger, Becomes) else ():
        match node:
            case Compare("==", Var() as var, Value() as value):
                yield f"{var.owner} {value.data}"


def _fits(topic: str, wildcard: str) -> bool:
    pattern = re.escape(wildcard).replace(r"\+", "[^/]*").replace(r"/\#", "(/.*)?").replace(r"\#", ".*")
    return topic != wildcard and bool(re.fullmatch(pattern, topic))


def _script_of(rule: str) -> str:
    """A script is a rule for each set of arguments: `script.NAME`, `script.NAME (2)` and so on."""
    return rule.partition(" ")[0]
