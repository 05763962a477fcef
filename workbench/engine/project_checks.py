"""A project as terms of `maude/checks.maude`, and the findings that its own checks reduce them to."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import maude

from workbench.engine.maude.encoding import Encoder
from workbench.engine.maude.interpreter import diagnostics, load_prelude, load_specification
from workbench.language.printing import quote, show, show_triggers, show_variable
from workbench.model.events import trigger_variables
from workbench.model.expressions import Calls, Expr, Value, Var, rewrite, variables_in
from workbench.model.findings import Finding, Severity
from workbench.model.machines import Machine
from workbench.model.plain import Plain, Vocabulary
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import (
    HIGH_IMPACT,
    Approval,
    Delay,
    Grant,
    Invoke,
    Raise,
    Step,
    ToolCall,
    Write,
    flatten,
    rewrite_steps,
)
from workbench.workers.jobs import WorkerError
from workbench.workers.project_checks import RunChecks

_MENTION = re.compile(r'\b(variable|text)\s*\(\s*("(?:[^"\\\n]|\\.)*")\s*\)')
_UNSAFE_BYTE = re.compile(rb"[^\w .:-]")
_SEVERITIES: dict[str, Severity] = {"error": "error", "warning": "warning"}


def run_checks(job: RunChecks) -> list[Finding]:
    load_prelude()
    load_specification("checks")
    model = _ProjectTerms(job.project)
    elements = list(model.elements())
    equations, unknown = model.equations(job.modules)
    with _confined():
        maude.input(job.modules)
        own = maude.getModule(job.last_module)
        if own:
            own.parseTerm("true")
    if not own or not any(
        str(each.getLhs().symbol()) in ("check", "checkAll") and not each.isOwise() for each in own.getEquations()
    ):
        raise WorkerError("bad_input", "its last module must include CHECKS, with an equation for check or checkAll.")
    with _confined():
        maude.input(f"mod WORKBENCH-PROJECT is including {job.last_module} . {equations} endm\n")
        module = maude.getModule("WORKBENCH-PROJECT")
        terms = [module.parseTerm(element) for element in elements]
    if not all(terms):
        raise WorkerError("bad_input", "its own operators make the encoded project ambiguous.")
    symbols = {str(symbol): symbol for symbol in _own_symbols(module)}
    whole = (
        symbols["__"].makeTerm(terms) if len(terms) > 1 else terms[0] if terms else symbols["noElements"].makeTerm([])
    )
    questions = [*(symbols["check"].makeTerm([term]) for term in terms), symbols["checkAll"].makeTerm([whole])]
    findings = []
    for question in questions:
        question.reduce()
        findings += [model.finding(answer) for answer in _members(question, "_also_") if str(answer.symbol()) != "fine"]
    misses = (f"The project's checks name the variable {name}, which no rule or machine uses." for name in unknown)
    return list(dict.fromkeys(findings)) + [Finding("project_check", "warning", text) for text in misses]


def _own_symbols(module: Any) -> Iterator[Any]:
    """The symbols that give a Model or Findings, since other kinds have operators of the same names."""
    kinds = [module.findSort(name).kind() for name in ("Model", "Findings")]
    return (symbol for symbol in module.getSymbols() if symbol.getRangeSort().kind() in kinds)


@contextmanager
def _confined() -> Iterator[None]:
    """Runs a block in which Maude may not complain or open files.

    Raises at Maude's first complaint, since it keeps a module from which it has dropped a broken equation.
    """
    with diagnostics() as complaints, _no_new_files():
        yield
    if text := " ".join(" ".join(complaints).split()):
        raise WorkerError("bad_input", re.sub(r"Warning: (<standard input>, )?", "", text)[:300])


@contextmanager
def _no_new_files() -> Iterator[None]:
    """Keeps the process from opening files for a while.

    After a syntax error Maude reads the rest as commands, among which are `load` and some that start a shell.
    """
    if sys.platform == "win32":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


class _ProjectTerms:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._vocabulary = Vocabulary(project)
        self._encoder = Encoder(self._vocabulary.declarations)
        self._rules = tuple(rule.id for rule in project.rules)
        self._subjects = {Ref("rule", rule) for rule in self._rules}
        self._subjects |= {Ref("state", state.id, each.id) for each in project.machines for state in each.states}

    def elements(self) -> Iterator[str]:
        yield from (self._rule(rule) for rule in self._project.rules if rule.enabled)
        for machine in self._project.machines:
            yield from self._machine(machine)

    def equations(self, modules: str) -> tuple[str, list[str]]:
        """What the names and texts in the file stand for, and the names that stand for nothing."""
        indices = {show_variable(var): index for index, var in enumerate(self._encoder.variables)}
        equations, unknown = [], []
        for operator, literal in dict.fromkeys(_MENTION.findall(modules)):
            words = _text(literal)
            if operator == "variable" and words not in indices:
                unknown.append(quote(words))
                indices[words] = len(self._encoder.variables) + len(unknown)
            meaning = f"v({indices[words]})" if operator == "variable" else self._encoder.value(Value("text", words))
            equations.append(f"eq {operator}({_string(words)}) = {meaning} .")
        return " ".join(equations), unknown

    def finding(self, term: Any) -> Finding:
        if str(term.symbol()) not in _SEVERITIES:
            raise WorkerError("bad_input", f"a check is stuck at {term.symbol()}, which no equation reduces.")
        about, message = term.arguments()
        refs = [self._subject(each) for each in _members(about, "_with_") if str(each) != "project"]
        return Finding(
            "project_check",
            _SEVERITIES[str(term.symbol())],
            _text(str(message)),
            rules=tuple(ref.id for ref in refs if ref.kind == "rule"),
            elements=tuple(ref for ref in refs if ref.kind != "rule"),
            implicated=() if refs else self._rules,
        )

    def _subject(self, term: Any) -> Ref:
        if str(term.symbol()) == "at":
            machine, state = (_text(str(each)) for each in term.arguments())
            ref = Ref("state", state, machine)
        else:
            ref = Ref("rule", _text(str(term)))
        if ref not in self._subjects:
            raise WorkerError("bad_input", f"a check names the {ref.kind} {quote(ref.id)}, which does not exist.")
        return ref

    def _rule(self, rule: Rule) -> str:
        facts = [f"priority({rule.priority})", f"authority({rule.authority})"]
        facts += [_term("thing", rule.thing)] if rule.thing else []
        facts += [_term("agent", rule.agent.tenant, rule.agent.name)] if rule.agent else []
        facts += [_term("trigger", show_triggers((trigger,))) for trigger in rule.on]
        for var in trigger_variables(rule.on):
            self._encoder.index(var)
        return self._element("rule", [rule.id], rule.when, rule.then, facts)

    def _machine(self, machine: Machine) -> Iterator[str]:
        for state in machine.states:
            facts = [_term("kind", state.kind), _term("parent", state.parent)]
            yield self._element("state", [machine.id, state.id], state.invariant, state.entry + state.exit, facts)
        for each in machine.transitions:
            facts = [*(_term("event", name) for name in each.events), *(_term("target", name) for name in each.targets)]
            yield self._element("transition", [machine.id, each.source], each.guard, each.steps, facts)

    def _element(self, kind: str, names: list[str], condition: Expr, steps: Iterable[Step], facts: list[str]) -> str:
        plain = Plain(self._vocabulary, repr(names))
        condition, steps = rewrite(condition, _as_variable), rewrite_steps(steps, _as_variable)
        test = self._encoder.expression(plain.condition(condition))
        actions = [term for step in flatten(steps) if (term := self._action(step, plain))]
        facts = facts + [_term("reads", show_variable(var)) for var in variables_in(condition)]
        parts = (*map(_string, names), test, " ; ".join(actions) or "nothing", " & ".join(facts) or "noFacts")
        return f"{kind}({', '.join(parts)})"

    def _action(self, step: Step, plain: Plain) -> str:
        match step:
            case Write(target, value):
                self._encoder.index(target)
                return f"write({_string(show_variable(target))}, {self._encoder.expression(plain.value(value))})"
            case Invoke():
                return _term("invoke", step.thing, step.command)
            case ToolCall(tool, arguments, capability, jurisdiction):
                if declared := next((each for each in self._project.tools if each.name == tool), None):
                    capability = HIGH_IMPACT if declared.approval else declared.capability
                    jurisdiction = declared.jurisdiction
                constants = ((key, held) for key, held in arguments if isinstance(held, Value))
                facts = " & ".join(f"argument({_string(key)}, {self._encoder.value(held)})" for key, held in constants)
                return f"call({', '.join(map(_string, (tool, capability, jurisdiction)))}, {facts or 'noFacts'})"
            case Approval(category):
                return _term("approve", category)
            case Grant(capability, shape):
                return _term("grant", capability, shape)
            case Raise():
                return _term("raise", step.event)
            case Delay(seconds) if seconds is not None:
                return f"wait({seconds})"
        return ""


def _as_variable(node: Expr) -> Expr:
    """Turns a test of calls into a variable with the test's text for its name, which is how a check sees it."""
    return Var("ledger", "", show(node)) if isinstance(node, Calls) else node


def _members(term: Any, operator: str) -> list[Any]:
    return list(term.arguments()) if str(term.symbol()) == operator else [term]


def _term(operator: str, *texts: str) -> str:
    return f"{operator}({', '.join(map(_string, texts))})"


def _string(text: str) -> str:
    """Text as a Maude string, with each byte that could end it or mean something as its octal code."""
    return '"' + _UNSAFE_BYTE.sub(lambda byte: b"\\%03o" % byte[0][0], text.encode(errors="replace")).decode() + '"'


def _text(literal: str) -> str:
    if not literal.startswith('"'):
        raise WorkerError("bad_input", "a check answers with a term where a string must stand.")
    return literal[1:-1].encode().decode("unicode_escape").encode("latin-1", "replace").decode(errors="replace")
