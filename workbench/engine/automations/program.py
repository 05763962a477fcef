"""A slice as a term of `maude/automations.maude`."""

from collections.abc import Container, Iterable
from fractions import Fraction
from functools import lru_cache

from msgspec.structs import replace

from workbench.engine.automations.domains import Domains, is_counted
from workbench.engine.maude.encoding import Encoder, store_term
from workbench.language.printing import show, show_trigger, show_variable
from workbench.model.events import (
    CALENDAR,
    TIMED_OUT,
    TRIGGER_FROM,
    TRIGGER_ID,
    TRIGGER_THING,
    TRIGGER_TO,
    At,
    Becomes,
    Change,
    Event,
    Every,
    Trigger,
    event_data,
    is_report,
    is_run_local,
    trigger_variables,
)
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    And,
    Arithmetic,
    Compare,
    Expr,
    InState,
    Not,
    Or,
    Predicate,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    number,
    variables_in,
    walk,
)
from workbench.model.rules import Effect, Rule
from workbench.model.steps import (
    Await,
    Branch,
    Delay,
    Grant,
    Invoke,
    Raise,
    Step,
    Stop,
    While,
    Write,
    expressions_in,
    flatten,
)
from workbench.workers.automations import Slice, is_open_ended, stand_in, things_named_in


def joined(operator: str, terms: Iterable[str], identity: str) -> str:
    """With an associative operator."""
    terms = [term for term in terms if term != identity]
    return f"{operator}({','.join(terms)})" if len(terms) > 1 else terms[0] if terms else identity


class Program:
    """Arithmetic is exact only on variables whose every value is known, the `exact` ones. Elsewhere it is a guess."""

    def __init__(
        self, part: Slice, exact: Container[Var] = (), conditions: Iterable[Expr] = (), inputs: Iterable[Var] = ()
    ) -> None:
        self.part = part
        self.declarations = {each.var: each for each in part.declarations}
        self.encoder = Encoder(self.declarations)
        self.domains = Domains(self.declarations)
        self.numbers = {rule.id: index for index, rule in enumerate(part.rules)}
        self.events: dict[str | At | Every, int] = {}
        self.unsure: set[Var] = set()  # The guesses that stand for something unknown.
        self.drifts: dict[Var, Var] = {}  # The guesses for the readings that effects move, with those readings.
        self.watched: set[Var] = set()
        self.durations: set[Fraction] = set()
        self.exact_moments: set[tuple[Var, Value]] = set()  # Tests that tell a second from the next, as `>` does.
        self._exact = exact
        self._owner = ""
        steps = [step for rule in part.rules for step in flatten(rule.then)]
        written = [step.target for step in steps if isinstance(step, Write)]
        sensed = [var for rule in part.rules for var in trigger_variables(rule.on)]
        self._moving = list(dict.fromkeys(written + sensed + [var for var in inputs if var.scope == "thing"]))
        self._listened = {
            event_data(key)
            for triggers in (*(rule.on for rule in part.rules), *(step.on for step in steps if isinstance(step, Await)))
            for trigger in triggers
            if isinstance(trigger, Event)
            for key, _ in trigger.data
        }
        self._listened.update(var for rule in part.rules for var in _locals(rule) if var.owner == "event")
        rules = joined("rules", list(map(self._rule, part.rules)), "noRules")
        effects = joined(
            "effects", [self._effect(each) for each in part.effects if isinstance(each.cause, Write)], "noEffects"
        )
        self.is_timed = (
            any(self.durations)
            or any(isinstance(step, Await) for step in steps)
            or any(getattr(trigger, "hold", 0) is None for rule in part.rules for trigger in rule.on)
        )
        guesses = len(self.unsure)
        self.conditions = list(map(self._expression, conditions))
        self.conditions_are_exact = len(self.unsure) == guesses
        self.domains.share_declared_values(lambda var: var not in self.unsure and not is_run_local(var))
        self.term = f"program({rules},{effects},{self._numerals(self.watched)})"
        self.variables = [
            var
            for var in self.encoder.variables
            if var not in self.unsure and var not in self.drifts and not is_run_local(var)
        ]

    def values(self, var: Var) -> list[Value]:
        if var in self.drifts:
            return [each for each in self.domains.values(self.drifts[var]) if each.is_number] or [number(0), number(1)]
        return self.domains.values(var)

    def value(self, var: Var, value: Value) -> str:
        declared = self.declarations.get(var)
        return self.encoder.value(number(value.data) if value.is_number and declared and declared.is_numeric else value)

    def _rule(self, rule: Rule) -> str:
        self._owner = rule.id
        if rule.on:
            kept = _locals(rule)
            sensors = self._sensors(rule.on, kept)
        else:
            read = [var for each in (rule.when, *expressions_in(rule.then)) for var in variables_in(each)]
            variables = read + [step.target for step in flatten(rule.then) if isinstance(step, Write)]
            commands = {Invoke(step.thing, step.command) for step in flatten(rule.then) if isinstance(step, Invoke)}
            variables += [each.target for each in self.part.effects if each.cause in commands and each.change == "sets"]
            self.watched.update(variables)
            sensors = f"on(0,level({self._numerals(variables)}),0,nil,nil)"
        mode = rule.mode if rule.mode in ("single", "restart") else f"{rule.mode}({max(rule.max_runs, 1)})"
        when, then = self._expression(rule.when), self._steps(rule.then, rule)
        return f"rule({self.numbers[rule.id]},{mode},{sensors},{when},{then})"

    def _sensors(self, triggers: tuple[Trigger, ...], kept: list[Var]) -> str:
        terms = [self._sensor(index, trigger, kept) for index, trigger in enumerate(triggers)]
        return joined("sensors", [term for group in terms for term in group], "deaf")

    def _sensor(self, index: int, trigger: Trigger, kept: list[Var]) -> list[str]:
        old: dict[Var, Expr] = {}
        new: dict[Var, Expr] = {var: constant(trigger.id) if var == TRIGGER_ID else UNSET for var in kept}
        if not isinstance(trigger, Change | Becomes):
            data = trigger.data if isinstance(trigger, Event) else ()
            new |= {var: var for var in kept if var.owner == "event" and isinstance(trigger, Event)}
            name = trigger.name if isinstance(trigger, Event) else replace(trigger, id="")
            wanted = self._expression(all_of(Compare("==", event_data(key), value) for key, value in data))
            return [
                f"on({index},event({self.events.setdefault(name, len(self.events))},{wanted}),0,nil,{self._store(new)})"
            ]
        edges = self._change(trigger) if isinstance(trigger, Change) else self._crossing(trigger)
        for variable in trigger_variables([trigger])[:1]:
            anchored = trigger.hold != 0 and isinstance(trigger, Change)
            if TRIGGER_THING in kept:
                new[TRIGGER_THING] = constant(variable.owner)
            for local, store in ((TRIGGER_FROM, old), (TRIGGER_TO, new)):
                if local in kept or (anchored and local in variables_in(edges[0][3])):
                    new.pop(local, None)
                    store[local] = variable
                    self.domains.link(local, variable)
        terms = []
        for variables, *tests in edges:
            self.watched.update(variables)
            edge = f"edge({self._numerals(variables)},{','.join(map(self._expression, tests))})"
            terms.append(f"on({index},{edge},{self._duration(trigger.hold)},{self._store(old)},{self._store(new)})")
        return terms

    def _change(self, trigger: Change) -> list[tuple[list[Var], Expr, Expr, Expr]]:
        variable = trigger.variable

        def among(wanted: tuple[Value, ...], unwanted: tuple[Value, ...]) -> Expr:
            tests = [any_of(Compare("==", variable, each) for each in values) for values in (wanted, unwanted)]
            return all_of((tests[0] if wanted else TRUE, negation(tests[1])))

        if not trigger.target:
            self.domains.watch_closely(variable)
        others = [each for each in self._moving if trigger.whole and each.owner == variable.owner]
        lasts: Expr = TRUE
        if trigger.hold != 0:  # With only a source, the state has to stay away from it.
            away = trigger.source and not trigger.target
            lasts = Not(Compare("==", variable, TRIGGER_FROM)) if away else Compare("==", variable, TRIGGER_TO)
        return [
            (
                [variable, *others],
                among(trigger.source, trigger.not_source),
                among(trigger.target, trigger.not_target),
                lasts,
            )
        ]

    def _crossing(self, trigger: Becomes) -> list[tuple[list[Var], Expr, Expr, Expr]]:
        condition = self._lowered(trigger.condition, inputs=True)
        variables = [var for var in variables_in(condition) + variables_in(trigger.condition) if var not in self.unsure]
        for var in set(variables).difference(variables_in(condition)):
            self.domains.watch_closely(var)
        # A test that is only guessed may come out differently before and after the change.
        edges = [(variables, negation(self._lowered(trigger.condition, inputs=True)), condition, condition)]
        names = things_named_in(trigger)
        if named := [var for var in self._moving if var.owner in names]:
            edges.append((named, TRUE, Unknown(show_trigger(trigger)), TRUE))
        return edges

    def _steps(self, steps: tuple[Step, ...], rule: Rule) -> str:
        return joined("acts", [term for step in steps for term in self._step(step, rule)], "end")

    def _step(self, step: Step, rule: Rule) -> list[str]:
        match step:
            case Write(target, Value() as value) if is_report(rule.id, target):
                return [f"mark({self.encoder.index(target)},{self._assigned(target, value)})"]
            case Write(target, value):
                return [f"write({self.encoder.index(target)},{self._assigned(target, value)})"]
            case Grant(capability) if rule.agent:
                return self._step(Write(Var("capability", rule.agent.tenant, capability), TRUE), rule)
            case Invoke(thing, command):
                caused = (each for each in self.part.effects if each.cause == Invoke(thing, command))
                return [f"exert({self._influence(each)})" for each in caused]
            case Raise(event, data):
                given = {event_data(key): value for key, value in data}
                entries = [
                    (self.encoder.index(var), self._assigned(var, given.get(var, UNSET)))
                    for var in sorted(self._listened)
                ]
                return [f"raise({self.events.setdefault(event, len(self.events))},{store_term(entries)})"]
            case Branch(condition, then, otherwise):
                return [
                    f"choose({self._expression(condition)},{self._steps(then, rule)},{self._steps(otherwise, rule)})"
                ]
            case While(condition, then):
                return [f"while({self._expression(condition)},{self._steps(then, rule)})"]
            case Delay(seconds) if seconds:
                return [f"await(deaf,{self._duration(seconds)},end)"]
            case Await(triggers, timeout, stops):
                known = tuple(each for each in triggers if not is_open_ended(each))
                limit = "never" if timeout is None else self._duration(timeout)
                late = "stop" if stops else "end"
                if known != triggers:
                    limit = f"atMost({limit})" if timeout else "anyTime"
                    late = f"choose({self._expression(Unknown('the time ran out'))},stop,end)" if stops else late
                wait = f"await({self._sensors(known, [])},{limit},"
                if TIMED_OUT not in _locals(rule):
                    return [f"{wait}{late})"]
                met, missed = (
                    f"keep({self.encoder.index(TIMED_OUT)},{self.encoder.value(each)})" for each in (FALSE, TRUE)
                )
                return [met, f"{wait}acts({missed},{late}))"]
            case Stop(other) if not other or other in self.numbers:
                return [f"cancel({self.numbers[other]})" if other else "stop"]
        return []

    def _effect(self, effect: Effect) -> str:
        assert isinstance(effect.cause, Write) and isinstance(effect.cause.value, Value)
        cause, value = effect.cause.target, effect.cause.value
        self.watched.add(cause)
        self.domains.mention(cause, value)
        return f"effect({self.encoder.index(cause)},{self.value(cause, value)},{self._influence(effect)})"

    def _influence(self, effect: Effect) -> str:
        target = self.encoder.index(effect.target)
        if effect.change == "sets":
            self.domains.mention(effect.target, effect.value or UNSET)
            return f"{target},becomes({self.value(effect.target, effect.value or UNSET)})"
        guess = Var("hidden", "effect", show_variable(effect.target))
        self.drifts[guess] = effect.target
        if (declared := self.declarations.get(effect.target)) and declared.initial:
            self.domains.mention(effect.target, declared.initial)
        return f"{target},{'rises' if effect.change == 'raises' else 'falls'}({self.encoder.index(guess)})"

    def _assigned(self, target: Var, value: Expr) -> str:
        if isinstance(value, Unknown) or not self._is_exact(value) or value in CALENDAR:
            value = self._guess(value)
        if isinstance(value, Var):
            self.domains.link(value, target)
            if value in self.unsure and target in self.declarations:
                self.declarations[value] = self.declarations[target]
        elif isinstance(value, Value) and value != UNSET:
            self.domains.mention(target, value)
        elif isinstance(value, Arithmetic):
            self.domains.computed.add(target)
        declared = self.declarations.get(target)
        term = self.encoder.expression(value)
        return f"plain({term})" if declared and declared.is_numeric else term

    def _expression(self, condition: Expr) -> str:
        return self.encoder.expression(self._lowered(condition))

    def _lowered(self, node: Expr, inputs: bool = False) -> Expr:
        """Only variables, constants and exact arithmetic are left."""
        match node:
            case And(operands) | Or(operands):
                return type(node)(tuple(self._lowered(each, inputs) for each in operands))
            case Not(operand):
                return Not(self._lowered(operand, inputs))
            case Predicate():
                return self._lowered(node.meaning, inputs)
            case Compare(_, Var() as var, Value() as value) | Compare(_, Value() as value, Var() as var):
                self.domains.test(var, node.operator if node.left == var else "==", value)
                if var in CALENDAR and (node.left != var or node.operator not in ("<", ">=")):
                    self.exact_moments.add((var, value))
                return node
            case Compare(_, left, right) if self._is_exact(node) and not any(
                var in CALENDAR for var in variables_in(node)
            ):
                if isinstance(left, Var) and isinstance(right, Var):
                    self.domains.link(left, right, node.operator)
                return node
            case Value():
                return node
        guess = stand_in(node) if inputs and isinstance(node, Unknown) else self._guess(node)
        self.domains.mention(guess, TRUE, FALSE)
        return Compare("==", guess, TRUE)

    def _is_exact(self, expression: Expr) -> bool:
        nodes = list(walk(expression))
        if any(isinstance(node, Unknown | InState) for node in nodes):
            return False
        known = (var in self._exact or is_counted(self.declarations.get(var)) for var in nodes if isinstance(var, Var))
        return not any(isinstance(node, Arithmetic) for node in nodes) or all(known)

    def _guess(self, node: Expr) -> Var:
        guess = Var(
            "hidden", f"{self._owner} {len(self.unsure)}", node.text if isinstance(node, Unknown) else show(node)
        )
        self.unsure.add(guess)
        return guess

    def _duration(self, seconds: Fraction | None) -> str:
        if seconds is None:
            return "anyTime"
        self.durations.add(Fraction(seconds))
        return str(seconds)

    def _store(self, bindings: dict[Var, Expr]) -> str:
        return store_term((self.encoder.index(var), self.encoder.expression(each)) for var, each in bindings.items())

    def _numerals(self, variables: Iterable[Var]) -> str:
        return joined("nats", [str(self.encoder.index(var)) for var in sorted(set(variables))], "noNats")


@lru_cache(maxsize=256)
def _locals(rule: Rule) -> list[Var]:
    read = (var for each in (rule.when, *expressions_in(rule.then)) for var in variables_in(each))
    return sorted(set(filter(is_run_local, read))) if rule.on else []
