"""Projects from a few lines of text."""

import asyncio
from fractions import Fraction

from workbench.checks.verifier import Verifier
from workbench.language.expression_parser import Context
from workbench.language.parsing import (
    parse_condition,
    parse_constant,
    parse_label,
    parse_property,
    parse_steps,
    parse_variable,
)
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project, Settings
from workbench.model.rules import Agent, Rule, Variable


def rule(name, when, then, agent=None, **fields):
    context = Context(tenant="acme") if agent else Context()
    owner = Agent("acme", agent) if agent else None
    return Rule(name, parse_condition(when, context), parse_steps(then, context), agent=owner, **fields)


def variable(name, kind="any", initial=None, low=None, high=None, **fields):
    low, high = (None if limit is None else Fraction(limit) for limit in (low, high))
    start = None if initial is None else parse_constant(str(initial))
    return Variable(parse_variable(name), kind, initial=start, low=low, high=high, **fields)


def state(name, kind="normal", parent="", invariant="", entry="", exit="", **fields):
    return State(
        name, kind, parent, "", parse_condition(invariant), entry=parse_steps(entry), exit=parse_steps(exit), **fields
    )


def machine(name, *lines, states=(), **fields):
    """Each line is `source -> target, target: label`. The source `*` is the initial state, and `*p` that of p."""
    known = {each.id: each for each in states}
    transitions = []
    for line in lines:
        arrow, _, label = line.partition(":")
        source, targets = (part.strip() for part in arrow.split("->"))
        targets = tuple(filter(None, map(str.strip, targets.split(","))))
        if source.startswith("*"):
            known.setdefault(source, State(source, "initial", source[1:], anonymous=True))
        for each in (source, *targets):
            known.setdefault(each, State(each))
        transitions.append(parse_label(label, Transition(f"t{len(transitions)}", source, targets)))
    return Machine(name, tuple(known.values()), tuple(transitions), **fields)


def project(*parts, effects=(), initially="", **settings):
    """Text among the parts is a property."""

    def every(kind):
        return tuple(part for part in parts if isinstance(part, kind))

    return Project(
        variables=every(Variable),
        effects=tuple(effects),
        rules=every(Rule),
        machines=every(Machine),
        initially=parse_condition(initially),
        properties=tuple(parse_property(text, f"p{serial}") for serial, text in enumerate(every(str))),
        settings=Settings(**settings),
    )


def verified(pool, sketch, timeout=30):
    return call(pool, "verify", sketch, timeout)


def call(pool, method, *arguments):
    pool._turns = asyncio.Semaphore(pool.limits.workers)
    return asyncio.run(getattr(Verifier(pool), method)(*arguments))


def statuses(pool, *parts, **options):
    report = verified(pool, project(*parts, **options))
    assert not [entry for entry in report.unverified if entry.reason in ("bad_input", "crash")]
    return [result.status for result in report.properties]


def found(report, *kinds):
    return [(each.kind, *each.rules) for each in report.findings if not kinds or each.kind in kinds]
