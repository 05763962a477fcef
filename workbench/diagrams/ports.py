"""Which ports the parts of a rule use, and whose cards those are on."""

import re
from collections.abc import Iterator
from typing import Literal, TypeAlias

from workbench.diagrams.elements import Port
from workbench.language.printing import show_name
from workbench.model.events import CALENDAR, ENTITY_ID, Event, HomeTrigger, Trigger, expressions_of, is_run_local
from workbench.model.expressions import Expr, HomeCondition, InState, Template, Value, Var, walk
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule
from workbench.model.steps import (
    ActionCall,
    Await,
    Block,
    Branch,
    Choose,
    Grant,
    Invoke,
    Let,
    Parallel,
    Raise,
    Repeat,
    Revoke,
    Step,
    ToolCall,
    While,
    Write,
    expressions_in,
    flatten,
)

Use: TypeAlias = tuple[Port, Literal["condition", "action"]]

ENVIRONMENT = Ref("env")
SHARED = Ref("variable")  # The card of events, and of the variables that have bare names.
_ENTITY_IN_TEXT = re.compile(rf"""(?<=["'])({ENTITY_ID.pattern})(?=\\?["'])|\bstates\.({ENTITY_ID.pattern})""")
_FILE_ENDINGS = (".jinja", ".yaml", ".json", ".jpg", ".png", ".mp3", ".mp4", ".wav")
_SCRIPT_ACTIONS = ("script.turn_on", "script.turn_off", "script.toggle", "script.reload")


def agent_ref(agent: Agent) -> Ref:
    return Ref("agent", agent.name, agent.tenant)


def tenant_ref(tenant: str) -> Ref:
    return Ref("agent", "", tenant)


def variable_port(var: Var) -> Port:
    if var.scope == "thing":
        return Port(Ref("thing", var.owner), "variable", var.name, var)
    if var.scope in ("env", "shared"):
        return Port(ENVIRONMENT if var.scope == "env" else SHARED, "variable", var.name, var)
    name = var.name if var.scope == "tenant" else f"{var.scope}({show_name(var.name)})" if var.name else var.scope
    return Port(tenant_ref(var.owner), "variable", name, var)


def read_by(expression: Expr) -> list[Use]:
    """The ports that an expression reads.

    The clock and the calendar are left out: half of a home's rules read them, and nothing acts on them.
    """
    uses: list[Use] = []
    for node in walk(expression):
        if isinstance(node, Var):
            if not is_run_local(node) and node.scope != "ledger" and (node.scope != "env" or node not in CALENDAR):
                uses.append((variable_port(node), "condition"))
        elif isinstance(node, Template | HomeCondition):
            uses += _named_in(node.text)
        elif isinstance(node, InState):
            uses.append((Port(Ref("machine", node.machine), "state", node.state), "condition"))
    return uses


def watched_by(trigger: Trigger) -> list[Use]:
    if isinstance(trigger, HomeTrigger):
        return _named_in(trigger.settings)
    if isinstance(trigger, Event):
        return [(Port(SHARED, "event", trigger.name), "condition")]
    return [use for expression in expressions_of([trigger]) for use in read_by(expression)]


def acted_on_by(step: object, agent: Agent | None) -> Port | None:
    match step:
        case Write(target):
            return variable_port(target)
        case Invoke(thing, command):
            return Port(Ref("thing", thing), "command", command)
        case Raise(event):
            return Port(SHARED, "event", event)
        case ToolCall(tool) if agent:
            return Port(agent_ref(agent), "tool", tool)
        case Grant(capability) | Revoke(capability) if agent:
            return variable_port(Var("capability", agent.tenant, capability))
    return None


def used_by(step: Step, agent: Agent | None) -> Iterator[Use]:
    """The ports that the step itself uses, without the steps inside it."""
    if port := acted_on_by(step, agent):
        yield port, "action"
    if isinstance(step, ActionCall):
        scripts = scripts_called(step)
        yield from ((Port(Ref("rule", script), "command", "run"), "action") for script in scripts)
        entities = (each for each in step.entities if each not in scripts and ENTITY_ID.fullmatch(each))
        yield from ((_state_port(each), "action") for each in entities)
    elif isinstance(step, Let):
        yield from _named_in(step.value)
    elif isinstance(step, Choose):
        yield from (use for option in step.options for use in read_by(option.condition))
    elif isinstance(step, Repeat | Parallel | Block):
        yield from read_by(step.until) if isinstance(step, Repeat) and step.until else ()
    elif isinstance(step, Await):
        yield from (use for trigger in step.on for use in watched_by(trigger))
    elif isinstance(step, Branch | While):
        yield from read_by(step.condition)
    elif not isinstance(step, Write) or not isinstance(step.value, Value):
        yield from (use for expression in expressions_in([step]) for use in read_by(expression))


def scripts_called(call: ActionCall) -> list[str]:
    if call.action in _SCRIPT_ACTIONS:
        return [each for each in call.entities if ENTITY_ID.fullmatch(each)]
    return [call.action] if call.action.startswith("script.") and ENTITY_ID.fullmatch(call.action) else []


def uses_of(rule: Rule) -> Iterator[Use]:
    yield from (use for trigger in rule.on for use in watched_by(trigger))
    yield from read_by(rule.when)
    yield from (use for step in flatten(rule.then) for use in used_by(step, rule.agent))


def _named_in(text: str) -> list[Use]:
    """The entities that a template, or the settings of a trigger or condition, spell out."""
    names = (quoted or dotted for quoted, dotted in _ENTITY_IN_TEXT.findall(text))
    return [(_state_port(name), "condition") for name in names if not name.endswith(_FILE_ENDINGS)]


def _state_port(entity: str) -> Port:
    return variable_port(Var("thing", entity, "state"))
