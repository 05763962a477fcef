"""What one automation has to know of the others. They are read again if they were told too little."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from workbench.model.events import Event, Trigger
from workbench.model.expressions import Value
from workbench.model.footprints import reads
from workbench.model.rules import Rule
from workbench.model.steps import Await, Raise, Stop, flatten

# The rules that read an entity, hear an event, stop a script or are its variants; or the topics that fit a wildcard.
Question: TypeAlias = tuple[Literal["readers", "hearers", "stoppers", "variants", "topics"], str]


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


def _links_of(rule: Rule, wildcards: list[str]) -> Iterator[tuple[Question, str]]:
    steps = list(flatten(rule.then))
    heard = [each for each in triggers_of(rule) if isinstance(each, Event)]
    yield from ((("readers", var.owner), rule.id) for var in reads(rule))
    yield from ((("hearers", each.name), rule.id) for each in heard)
    yield from ((("stoppers", _script_of(each.rule)), rule.id) for each in steps if isinstance(each, Stop))
    if rule.on == (Event(rule.id),) and rule.id != _script_of(rule.id):
        yield ("variants", _script_of(rule.id)), rule.id
    sent = [each.data for each in steps if isinstance(each, Raise) and each.event == "mqtt"]
    for data in (*sent, *(each.data for each in heard if each.name == "mqtt")):
        if isinstance(topic := dict(data).get("topic"), Value):
            yield from ((("topics", each), str(topic.data)) for each in wildcards if _fits(str(topic.data), each))


def _fits(topic: str, wildcard: str) -> bool:
    pattern = re.escape(wildcard).replace(r"\+", "[^/]*").replace(r"/\#", "(/.*)?").replace(r"\#", ".*")
    return topic != wildcard and bool(re.fullmatch(pattern, topic))


def _script_of(rule: str) -> str:
    """A script is a rule for each set of arguments: `script.NAME`, `script.NAME (2)` and so on."""
    return rule.partition(" ")[0]
