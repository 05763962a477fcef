"""Words for the names that expansion makes up, so that a message shows none of them."""

import re
from collections.abc import Mapping, Sequence

from workbench.ir.lower.home.literals import BY_HAND, ENTITY_ID, MQTT, PLACES, as_list, is_template, json_object
from workbench.language.printing import quote, shortened, show
from workbench.model.events import DAILY, START, event_data
from workbench.model.expressions import Expr, Unknown, Value, Var, all_of, conjuncts, rewrite, walk
from workbench.model.steps import Step, Write, flatten

_STAND_IN = re.compile(r"`(\w+)\.\(((?:[^`\\]|\\.)*)\)`\.(\w+)|\b([a-z_]+)\.\(([^()]*)\)")
_RUNNER = re.compile(r"\b(changes|through) runner\b")
_OWN_EVENT = re.compile(r"(\S+) trigger")
_CLAUSE = re.compile(r".* (changes by itself|is run by hand|is adjusted)|the sun moves|a (television|timer) is .*")


def without_stand_ins(message: str) -> str:
    """The message with a description in place of each stand-in."""

    def described(found: re.Match[str]) -> str:
        domain, label = found[1] or found[4], found[2] or found[5] or ""
        kind, _, name = label.partition(" ")
        noun = domain.replace("_", " ")
        some = f"{'an' if noun[0] in 'aeio' else 'a'} {noun}"
        if kind == "id":
            entity = f"the {noun} with the id {name}"
        elif f"{kind}_id" in PLACES:
            entity = f"{some} of the {label}"
        else:
            entity = f"{some} {label if kind == 'in' else f'in {shortened(label)}'}"
        return f"the {found[3]} of {entity}" if found[3] else entity

    return _STAND_IN.sub(described, message)


def with_runs_named(message: str, var: Var | None) -> str:
    """The message with words for its variable, if that tells whether a script runs."""
    if not var or (var.scope, var.name) != ("state", "runner"):
        return message
    return _RUNNER.sub(lambda found: f"{found[1]} the state of {var.owner}", message)


def branch_name(test: Expr, steps: Sequence[Step]) -> str:
    """The words for a branch among a rule's expanded steps, by its test.

    A template that is not wholly understood stands for all that expansion has made of it.
    """
    copies = (each for each in flatten(steps) if isinstance(each, Write) and isinstance(each.value, Var))
    saved: dict[Expr, Expr] = {each.target: each.value for each in copies if each.target.scope == "local"}
    test = rewrite(test, lambda node: saved.get(node, node))
    texts = [" ".join(node.text.split()) for node in walk(test) if isinstance(node, Unknown)]
    if templates := [each for each in dict.fromkeys(texts) if is_template(each)]:
        return f"the branch that tests {shortened(' and '.join(templates))}"
    plain = [each for each in conjuncts(test) if not any(map(_is_made_up, walk(each)))]
    return f"the branch for {shortened(show(all_of(plain)))}" if plain else "a branch"


def _is_made_up(node: Expr) -> bool:
    return isinstance(node, Unknown) or (isinstance(node, Var) and node.scope == "local")


def command_by_hand(var: Var) -> str:
    """What a person does, if the variable stands for a command."""
    command, _, entity = var.owner.partition(" of ")
    if var.name != BY_HAND or not ENTITY_ID.fullmatch(entity):
        return ""
    is_start = command == "start"
    return f"When {entity} is started by hand" if is_start else f"When {command} is called on {entity} by hand"


def made_up_event(event: str, data: Mapping[Var, Value]) -> str:
    """The start of a sentence for an outside event that has no such name in Home Assistant, or else nothing."""
    given = {key: str(each.data) for key in ("topic", "settings") if (each := data.get(event_data(key)))}
    if event == START:
        return "When Home Assistant starts"
    if event == MQTT:
        topic = given.get("topic", "other")
        return "On an MQTT message" if topic.startswith("other") else f"On an MQTT message to {topic}"
    if event.startswith("unknown "):
        return "When a template trigger fires"
    if event.endswith(" reports"):
        return f"When {event} a change"
    if own := _OWN_EVENT.fullmatch(event):
        text = given.get("settings", "")
        return _own_event(event, own[1], json_object(text) if text.startswith("{") else {})
    return f"When {event}" if _CLAUSE.fullmatch(event) else ""


def _own_event(event: str, kind: str, settings: Mapping[str, object]) -> str:
    if moment := str(settings.get("at", "")):
        offset = " with its offset" if "offset" in settings or "offsets" in settings else ""
        if moment.startswith("the sun "):
            return f"When {moment}{offset}"
        return f"At {f'the time of {shortened(moment)}' if event == DAILY else moment}{offset}"
    if kind == "conversation" and "command" in settings:
        return f"When someone says {quote(shortened(str(settings['command'])))}"
    if kind == "device" and "type" in settings:
        parts = dict.fromkeys(str(each) for key in ("type", "subtype") for each in as_list(settings.get(key)))
        return f"When a device reports {' '.join(parts)}"
    return f"When a {kind} trigger fires"
