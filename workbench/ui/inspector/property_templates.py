"""Properties and physical effects, in plain language."""

from collections.abc import Callable
from typing import Any

from workbench.language.parsing import parse_property
from workbench.language.printing import as_written, show_property
from workbench.model.expressions import TRUE, And, Expr, Not, Or, Value
from workbench.model.properties import Property, PropertyKind
from workbench.model.rules import Effect
from workbench.model.steps import Invoke, Write
from workbench.ui.inspector import slots
from workbench.ui.inspector.call_templates import CALL_PROPERTIES
from workbench.ui.inspector.rule_templates import COMMAND
from workbench.ui.inspector.slots import SentenceTemplate, Slot, SlotSyntax, optional

# The templates make properties without an id or a list of parameters.
CLAIM = SlotSyntax(
    lambda text, _: parse_property(text, ""), lambda claim, _: show_property(claim), slots.CONDITION.words
)


def _read_condition(text: str, scope: slots.Scope) -> Expr:
    return parse_property(f"always {text}", "").condition if text.strip() else TRUE


# A property may also have quantifiers, and name an instance such as `P(1)`.
CONDITION = SlotSyntax(_read_condition, lambda condition, _: as_written(condition), slots.CONDITION.words)


def _condition(label: str, hint: str = "a condition") -> Slot:
    return Slot(label, "Condition", CONDITION, hint)


def _second(label: str, hint: str = "another condition") -> Slot:
    return Slot(label, "Second condition", CONDITION, hint)


def _plain(title: str, kind: PropertyKind, label: str, hint: str) -> SentenceTemplate:
    return SentenceTemplate(
        title, (_condition(label, hint),), lambda it: Property("", kind, it), lambda p: (p.condition,)
    )


def _both(claim: Property) -> tuple[Any, ...] | None:
    match claim.condition:
        case And((first, second)):
            return first, second
    return None


def _implication(claim: Property) -> tuple[Any, ...] | None:
    match claim.condition:
        case Or((Not(first), second)):
            return first, second
    return None


PROPERTIES = (
    *CALL_PROPERTIES,
    SentenceTemplate(
        "Never both … and …",
        (_condition("Never both", "heater.running"), _second("and", "window.open")),
        lambda first, second: Property("", "never", And((first, second))),
        _both,
    ),
    _plain("This never happens", "never", "Never", "tank.level > 100"),
    _plain("Can this be reached?", "reachable", "Reach", "machine is done"),
    SentenceTemplate(
        "Whenever …, then … within …",
        (
            _condition("Whenever", "hall.smoke"),
            _second("then", "siren.on"),
            Slot("within", "Deadline", optional(slots.DURATION), "any time, or such as 5s", optional=True),
        ),
        lambda first, second, within: Property("", "leads_to", first, second, within),
        lambda claim: (claim.condition, claim.response, claim.within),
    ),
    SentenceTemplate(
        "While …, also …",
        (_condition("While", "train is crossing"), _second("also", "gate is down")),
        lambda first, second: Property("", "always", Or((Not(first), second))),
        _implication,
    ),
    _plain("This always holds", "always", "Always", "tank.level >= 0"),
    _plain("This happens in the end", "eventually", "In the end", "door.locked"),
    _plain("Can this last for ever?", "possibly_always", "Throughout", "not door.locked"),
    SentenceTemplate("The machines never get stuck", (), lambda: Property("", "no_deadlock"), lambda _: ()),
    SentenceTemplate(
        "Typed", (Slot("Property", "Property", CLAIM, "never a.x and b.y"),), lambda it: it, lambda it: (it,)
    ),
)
MEANINGS = {
    "never": "Verify proves that no run gets there, or shows the shortest one that does.",
    "always": "Verify proves it for every state of every run, or shows the shortest run that breaks it.",
    "reachable": "Verify shows a run that gets there, or proves that there is none.",
    "eventually": "Every run must get there. Inputs may stay as they are for ever.",
    "leads_to": "Every run on which the first holds must go on to the second.",
    "possibly_always": "Verify shows a run on which it holds throughout, or proves that there is none.",
    "no_deadlock": "Outside final states, some transition can always be taken, now or after a delay.",
}


def _effect(
    title: str, cause: type, cause_slots: tuple[Slot, ...], parts: Callable[[Any], tuple[Any, ...]]
) -> SentenceTemplate:
    def build(first: Any, second: Any, change: Any, target: Any, value: Value | None) -> Effect:
        if change == "sets" and value is None:
            raise ValueError("Say which value it sets.")
        return Effect(cause(first, second), target, change, value if change == "sets" else None)

    # A command, such as that of a scene, mostly sets something.
    changes = ("sets", "raises", "lowers") if cause is Invoke else ("raises", "lowers", "sets")
    consequence = (
        Slot("", "Change", {each: each for each in changes}),
        Slot("", "Affected variable", slots.VARIABLE, "env.lux"),
        Slot("to", "Value that it sets", optional(slots.CONSTANT), "only for sets", optional=True),
    )
    return SentenceTemplate(
        title,
        cause_slots + consequence,
        build,
        lambda e: (*parts(e.cause), e.change, e.target, e.value) if isinstance(e.cause, cause) else None,
    )


EFFECTS = (
    _effect(
        "Writing a value",
        Write,
        (
            Slot("Setting", "Written variable", slots.VARIABLE, "lamp.state"),
            Slot("to", "Written value", slots.CONSTANT, '"on"'),
        ),
        lambda write: (write.target, write.value),
    ),
    _effect("Sending a command", Invoke, COMMAND.slots, lambda invoke: (invoke.thing, invoke.command)),
)
