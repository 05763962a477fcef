"""Turns the executable content that an import kept as written into core steps."""

import json
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from workbench.ir.lower.rules import QUEUE, fault
from workbench.ir.lower.scxml.blocks import ExecutableItem, IfStatement, Statement, block_steps, branching
from workbench.ir.lower.scxml.data_model import Cases, by_case, combined, expanded_cases, merged
from workbench.ir.lower.scxml.queues import Occurrence, is_set, unknown_occurrence
from workbench.ir.lower.scxml.session import PROCESSOR, ScxmlSession
from workbench.ir.lower.scxml.values import ERROR, UNDEFINED, Datum, datum, opaque, record
from workbench.language.ecmascript import (
    IDENTIFIER,
    KEYWORDS,
    ForeignError,
    Syntax,
    is_malformed,
    parse_expression,
    parse_statements,
)
from workbench.language.scxml import (
    EDITOR_NAMESPACE,
    KEPT_SEND,
    SYSTEM_NAMES,
    Element,
    arms_of,
    as_text,
    children_named,
    from_text,
    tag_of,
)
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Unknown,
    Value,
    Var,
    any_of,
    constant,
    negation,
    rewrite,
)
from workbench.model.steps import Branch, Raise, Script, Step, flatten

_DELAY = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{1,15})?|\.[0-9]{1,15})(ms|s)\s*")
_MOST_ROUNDS = 16
_MOST_ARMS = 64


class ContentLowering:
    def __init__(self, session: ScxmlSession) -> None:
        self._session, self._data = session, session.data
        self._aborted = Var("state", session.name, "block aborted")
        self._cancelled_on_exit: Sequence[str] = ()

    def block(self, steps: Iterable[Step], cancelled_on_exit: Sequence[str] = ()) -> tuple[Step, ...]:
        """Lowers a block of executable content. A send whose id is in `cancelled_on_exit` is never pending twice."""
        self._cancelled_on_exit = cancelled_on_exit
        self._data.settled.clear()
        return self.finished(self._of_steps(steps))

    def finished(self, statements: Sequence[Statement]) -> tuple[Step, ...]:
        self._cancelled_on_exit = ()
        self._data.settled.clear()
        return block_steps(statements, self._aborted)

    def guard(self, guard: Expr) -> tuple[Expr, Expr]:
        """Lowers a guard to two conditions: that it holds, and that reading it is an error."""
        errors = []

        def understood(node: Expr) -> Expr:
            if not isinstance(node, Unknown):
                return node
            holds, fails = self._data.condition(node.text)
            errors.append(fails)
            return holds

        return rewrite(guard, understood), any_of(errors)

    def declaration(self, data: Element) -> tuple[Step, ...]:
        cases: Cases = {opaque(): TRUE} if data.get("src") else self._value_of(data)
        return self.finished([self._checked(cases, self._data.assignment(data.get("id", "").strip(), cases))])

    def attribute(self, element: Element, name: str) -> Cases:
        """The values of an attribute that is given as it is, or by an expression."""
        if (text := element.get(f"{name}expr")) is not None:
            return self._data.evaluate(text)
        return {UNDEFINED if element.get(name) is None else datum(element.get(name).strip()): TRUE}

    def parameters(self, element: Element) -> dict[str, Cases]:
        named = [(name, name) for name in element.get("namelist", "").split()]
        named += [(p.get("name", ""), p.get("expr") or p.get("location", "")) for p in children_named(element, "param")]
        cases = {name: self._data.evaluate(text) for name, text in named}
        # Engines differ over a name that is given twice.
        return cases if len(cases) == len(named) else {name: self._data.may_fail(name) for name in cases}

    def payload(self, element: Element) -> Cases:
        for content in children_named(element, "content"):
            if content.get("expr") is not None:
                return self._data.evaluate(content.get("expr"))
            # Engines differ over whether such text arrives parsed.
            is_word = not len(content) and _json_in(content.text or "") is None
            return {datum(" ".join((content.text or "").split())) if is_word else opaque(): TRUE}
        if not (fields := self.parameters(element)):
            return {UNDEFINED: TRUE}
        return combined(list(fields.values()), lambda *held: record(zip(fields, held, strict=True)))

    def store(self, location: str, cases: Cases) -> list[Statement]:
        try:
            return self._stored_at(parse_expression(location), cases, location)
        except ForeignError:
            if is_malformed(location):
                return [self._checked({ERROR: TRUE})]
            return self._foreign(location)

    def of_elements(self, elements: Iterable[Element]) -> list[Statement]:
        return [statement for element in elements for statement in self._of_element(element)]

    def _of_steps(self, steps: Iterable[Step]) -> list[Statement]:
        return [statement for step in steps for statement in self._of_step(step)]

    def _of_step(self, step: Step) -> list[Statement]:
        match step:
            case Raise(event, [(key, Value("text", text))]) if key == KEPT_SEND and from_text(text) is not None:
                element: Element = from_text(text)
                element.set("event", event)
                return self._of_element(element)
            case Raise(event):
                return [ExecutableItem(self._session.announce(Occurrence(event)))]
            case Script(text):
                element = from_text(text)
                return self._script(text) if element is None else self._of_element(element)
            case Branch(condition, then, otherwise):
                holds, fails = self.guard(condition)
                return self._alternative(holds, fails, self._arm(then), self._arm(otherwise))
        return [ExecutableItem([step])]

    def _arm(self, steps: Iterable[Step] = (), elements: Iterable[Element] = ()) -> list[Statement]:
        self._data.settled.clear()
        statements = self._of_steps(steps) + self.of_elements(elements)
        self._data.settled.clear()
        return statements

    def _alternative(
        self, holds: Expr, fails: Expr, then: list[Statement], otherwise: list[Statement]
    ) -> list[Statement]:
        """One arm of an <if>. A condition that is an error counts as false, and the block goes on."""
        report = [ExecutableItem(branching(fails, self._session.error()))] if fails != FALSE else []
        return [*report, IfStatement(holds, then, otherwise)]

    def _of_element(self, element: Element) -> list[Statement]:
        match tag_of(element):
            case "raise":
                return [ExecutableItem(self._session.announce(Occurrence(element.get("event", "").strip())))]
            case "log":
                return [self._checked(self._logged(element.get("expr")))] if element.get("expr") else []
            case "assign":
                return self.store(element.get("location") or element.get("name", ""), self._value_of(element))
            case "script" if element.get("src"):
                return self._foreign(f"eval({element.get('src')})")
            case "script":
                return self._script(element.text or "")
            case "if" if len(arms_of(element)) <= _MOST_ARMS:
                return self._branches(arms_of(element))
            case "foreach":
                return self._loop(element)
            case "send":
                return self._send(element)
            case "cancel":
                sendid = self.attribute(element, "sendid")
                return [self._checked(sendid, by_case(sendid, self._session.cancel))]
            case tag if tag.startswith(EDITOR_NAMESPACE):
                return []
        return [
            ExecutableItem(self._any_event(f"<{tag_of(element).rpartition('}')[2]}>")),
            *self._foreign(as_text(element)),
        ]

    def _checked(self, cases: Cases, steps: Sequence[Step] = (), sendid: Datum = UNDEFINED) -> ExecutableItem:
        fails = cases.get(ERROR, FALSE)
        return ExecutableItem(steps, fails, self._session.error(sendid=sendid) if fails != FALSE else ())

    def _logged(self, text: str) -> Cases:
        """The outcomes of a <log>. QtScxml cannot log undefined or null, although other interpreters can."""

        def printed(value: Datum) -> Cases:
            is_doubtful = self._data.is_scripted and (value.is_nullish or value == opaque())
            return self._data.may_fail(f"logging {text.strip()}") if is_doubtful else {value: TRUE}

        return expanded_cases(self._data.evaluate(text), printed)

    def _foreign(self, code: str) -> list[Statement]:
        self._data.spoil(code)
        return [self._checked(self._data.may_fail(" ".join(code.split())))]

    def _any_event(self, what: str) -> tuple[Step, ...]:
        """Steps that may raise any event.

        They do so into an empty queue only, since a loop would otherwise fill it in every possible order.

        Further events can come from outside anyway. Where they cannot, the search is left undecided.
        """
        steps: tuple[Step, ...] = ()
        chosen = self._data.unknown(f"the event that {what} raises")
        for event in self._session.awaited:
            raised = self._session.signal(unknown_occurrence(event))
            steps = branching(Compare("==", chosen, constant(event)), raised, steps)
        session = self._session
        steps = branching(Compare("==", QUEUE[0], FALSE), steps) if steps else ()
        if all(session.comes_anyway(each) or each.partition(".")[0] in ("error", "done") for each in session.awaited):
            return steps
        several = fault(f"{what} in {session.name} can raise any number of events.")
        return branching(self._data.unknown(f"{what} raises several events"), [several], steps)

    def _value_of(self, element: Element) -> Cases:
        if element.get("expr") is not None:
            return self._data.evaluate(element.get("expr"))
        if not len(element) and not (element.text or "").strip():
            return {UNDEFINED: TRUE}
        return {(None if len(element) else _json_in(element.text)) or opaque(): TRUE}

    def _stored_at(self, target: Syntax, cases: Cases, text: str) -> list[Statement]:
        data = self._data
        if target.kind == "member" and data.is_scripted:
            data.change_objects()
            return [self._checked(cases), self._checked(data.of_tree(target, text))]
        if target.kind != "name" or not data.is_scripted:
            raise ForeignError
        missing = TRUE if target.text in SYSTEM_NAMES else data.missing(target.text)
        writes = data.assignment(target.text, cases) if missing == FALSE else []
        return [self._checked({ERROR: missing}), self._checked(cases, writes)]

    def _script(self, code: str) -> list[Statement]:
        if not self._data.is_scripted:
            return [self._checked(self._data.evaluate(code))]
        statements: list[Statement] = []
        try:
            for tree in parse_statements(code):
                if tree.kind == "declare" and tree.parts[0].kind == "name":
                    self._data.declared.add(tree.parts[0].text)
                if tree.kind not in ("declare", "assign"):
                    statements.append(self._checked(self._data.of_tree(tree, code.strip())))
                elif tree.parts[0].kind == "name" and tree.parts[0].text not in self._data.declared:
                    raise ForeignError  # It makes a variable, or fails in strict mode.
                else:
                    cases = self._data.of_tree(tree.parts[1], code.strip())
                    statements += self._stored_at(tree.parts[0], cases, code.strip())
        except ForeignError:
            return self._foreign(code)
        return statements

    def _branches(self, arms: list[tuple[Element, list[Element]]]) -> list[Statement]:
        if not arms:
            return []
        head, body = arms[0]
        holds, fails = (TRUE, FALSE) if tag_of(head) == "else" else self._data.condition(head.get("cond") or "true")
        if holds == TRUE:
            return self.of_elements(body)
        settled = dict(self._data.settled)
        then = [] if holds == FALSE else self._arm(elements=body)
        self._data.settled = settled
        otherwise = self._branches(arms[1:])
        if holds != FALSE:
            self._data.settled.clear()
        return self._alternative(holds, fails, then, otherwise)

    def _loop(self, element: Element) -> list[Statement]:
        names = [element.get("item", "").strip(), *filter(None, [element.get("index", "").strip()])]
        if not all(IDENTIFIER.fullmatch(name) and name not in KEYWORDS for name in names):
            return [self._checked({ERROR: TRUE})]
        self._data.declared.update(names)
        arrays = self._data.evaluate(element.get("array", ""))
        chain: list[Statement] = []
        for array, test in arrays.items():
            if len(arrays) > 1:
                self._data.settled.clear()
            chain = [IfStatement(test, self._rounds(element, names, array), chain)]
        self._data.settled.clear()
        return chain

    def _rounds(self, element: Element, names: list[str], array: Datum) -> list[Statement]:
        def one_round(*held: Datum) -> list[Statement]:
            pairs = zip(names, held, strict=False)
            writes = [step for name, value in pairs for step in self._data.assignment(name, {value: TRUE})]
            return [ExecutableItem(writes), *self.of_elements(element)]

        if array.is_primitive and array.kind != "string":
            return [self._checked({ERROR: TRUE})]
        if array.kind == "array" and array.known and len(array.content) <= _MOST_ROUNDS:
            return [each for index, item in enumerate(array.content) for each in one_round(item, datum(index))]
        text = element.get("array", "")
        for written in element.iter("{*}assign", "{*}script", "{*}foreach"):
            self._data.spoil(" ".join([*map(written.get, ("location", "item", "index"), [""] * 3), written.text or ""]))
        body = one_round(opaque(), opaque("number"))
        if any(not isinstance(step, Branch) for step in flatten(block_steps(_unfailing(body), self._aborted))):
            endless = fault(f"The loop over {text} in {self._session.name} can send any number of events.")
            third = IfStatement(self._data.unknown(f"{text} has three items or more"), [ExecutableItem([endless])])
            second = [*one_round(opaque(), opaque("number")), third]
            body.append(IfStatement(self._data.unknown(f"{text} has two items or more"), second))
        illegal = [] if array.kind == "array" else [self._checked(self._data.may_fail(f"the loop over {text}"))]
        return [*illegal, IfStatement(self._data.unknown(f"{text} has items"), body)]

    def _send(self, element: Element) -> list[Statement]:
        session, statements = self._session, []
        sendid = datum(element.get("id").strip()) if element.get("id") else UNDEFINED
        if location := element.get("idlocation"):
            sendid = session.fresh_id("send")
            statements += self.store(location, {sendid: TRUE})
        parts = [self.attribute(element, name) for name in ("event", "target", "type", "delay")]
        payload = self.payload(element)
        if not session.is_read:
            payload = merged((value if value == ERROR else UNDEFINED, test) for value, test in payload.items())
        sends = combined([*parts, payload], lambda *held: Datum("array", held))
        chain: list[Statement] = []
        for send, test in sends.items():
            failed = [self._checked({ERROR: TRUE}, sendid=sendid)]
            chain = [IfStatement(test, failed if send == ERROR else self._dispatch(sendid, *send.content), chain)]
        return statements + chain

    def _dispatch(
        self, sendid: Datum, event: Datum, target: Datum, kind: Datum, delay: Datum, data: Datum
    ) -> list[Statement]:
        session = self._session
        is_own = kind == UNDEFINED or kind.content in ("scxml", PROCESSOR)
        is_address = target == UNDEFINED or not target.known or str(target.content).startswith("#_")
        if (is_own and not is_address) or (kind.known and not is_own and not re.search("[A-Za-z]", str(kind.content))):
            return [self._checked({ERROR: TRUE}, sendid=sendid)]
        what = f"sending {event.content if event.known else 'an event'}"
        if kind.known and not is_own and target != UNDEFINED:
            lost = branching(self._data.unknown(f"{what} is lost"), session.error("error.communication", sendid))
            return [self._checked(self._data.may_fail(what), lost, sendid)]
        seconds = _seconds(delay)
        is_single = sendid.content in self._cancelled_on_exit

        def sent(name: str, address: Datum) -> tuple[Step, ...]:
            occurrence = Occurrence(name, "external", data, sendid, is_pattern=not event.known)
            delivery = self._delivery(occurrence, address)
            return delivery if seconds == 0 else session.delay(name, seconds, sendid, delivery, is_single)

        if event.known and target.known and is_own:
            statements: list[Statement] = [ExecutableItem(sent(str(event.content), target))]
        else:
            steps: tuple[Step, ...] = ()
            chosen = self._data.unknown(f"what comes of {what}")
            for address in [target] if target.known else session.addresses:
                receiver = session.receiver(address) or session
                names = [str(event.content)] if event.known else receiver.awaited
                for name in (each for each in names if not (address == UNDEFINED and session.comes_anyway(each))):
                    guess = Compare("==", chosen, constant(f"{name} to {address.content or 'itself'}"))
                    steps = branching(guess, sent(name, address), steps)
            statements = [ExecutableItem(steps)]
        is_certain = target.known and is_own and seconds is not None
        return statements if is_certain else [self._checked(self._data.may_fail(what), sendid=sendid), *statements]

    def _delivery(self, occurrence: Occurrence, address: Datum) -> tuple[Step, ...]:
        session = self._session
        if address.content == "#_internal":
            return session.announce(Occurrence(occurrence.name, data=occurrence.data, sendid=occurrence.sendid))
        receiver = session.receiver(address)
        if receiver is session:
            return session.post(occurrence, session)
        if receiver and receiver is session.parent:
            return branching(is_set(session.running), receiver.post(occurrence, session))
        lost = session.error("error.communication", occurrence.sendid)
        if receiver:
            return branching(is_set(receiver.running), receiver.post(occurrence, session), lost)
        # Another session may be there to take it, unless the document is all there is.
        if session.data.is_closed and not session.invokes_unknown:
            return lost
        return branching(negation(self._data.unknown(f"{address.content} exists")), lost)


def _unfailing(statements: Sequence[Statement]) -> list[Statement]:
    return [
        ExecutableItem(each.steps)
        if isinstance(each, ExecutableItem)
        else IfStatement(each.condition, _unfailing(each.then), _unfailing(each.otherwise))
        for each in statements
    ]


def _seconds(delay: Datum) -> Fraction | None:
    if delay == UNDEFINED:
        return Fraction(0)
    match = _DELAY.fullmatch(delay.content) if isinstance(delay.content, str) else None
    return Fraction(match[1]) / (1000 if match[2] == "ms" else 1) if match else None


def _json_in(text: str) -> Datum | None:
    try:
        return datum(json.loads(text))
    except (ValueError, RecursionError):
        return None
