"""The grammar of IMITATOR's model and property files."""

from collections.abc import Callable
from math import prod
from pathlib import Path

from msgspec import Struct, field

from workbench.formats.imitator import arrays
from workbench.formats.imitator.scanner import END, FINAL, Mark, Scanner, SyntaxFault
from workbench.formats.imitator.terms import Terms, Uses
from workbench.model.expressions import TRUE, Expr, Value, all_of, conjuncts, number, shared
from workbench.model.problems import Problem, ProblemsError
from workbench.model.properties import PropertyKind
from workbench.model.rules import VariableType
from workbench.model.steps import Step

MAX_INCLUDE_DEPTH = 32
ELAPSED = shared("time since the start")  # The clock that a timed query reads.
QUERIES: dict[str, PropertyKind] = {
    "EF": "reachable",
    "AGnot": "never",
    "AG": "always",
    "AF": "eventually",
    "EG": "possibly_always",
    "DeadlockFree": "no_deadlock",
}

_TYPES: dict[str, VariableType] = {
    "clock": "clock",
    "parameter": "parameter",
    "constant": "number",
    "discrete": "number",
    "rational": "number",
    "rat": "number",
    "int": "integer",
    "bool": "boolean",
}
_UNSUPPORTED = {
    "fn": "functions",
    "function": "functions",
    "template": "templates",
    "instantiate": "templates",
    "synt_var": "arrays of clocks or actions",
}
_SECTIONS = ("automaton", "init", "#include", *_UNSUPPORTED)
_FLAGS = ("urgent", "accepting", FINAL)
_LOCATION = ("loc", *_FLAGS)


class Declaration(Struct):
    name: Mark
    type: VariableType
    value: Expr | None  # With one it is a constant.


class ImitatorEdge(Struct):
    start: Mark
    guard: Expr
    action: Mark | None
    steps: tuple[Step, ...]
    target: Mark


class ImitatorLocation(Struct):
    name: Mark
    flags: list[str]
    invariant: Expr = TRUE
    rates: list[tuple[Mark, Expr]] = []
    edges: list[ImitatorEdge] = []


class ImitatorAutomaton(Struct):
    name: Mark
    actions: list[Mark] = []
    locations: list[ImitatorLocation] = []


class ImitatorQuery(Struct):
    start: Mark
    kind: PropertyKind
    condition: Expr
    projection: list[Mark]


class ImitatorModel(Struct):
    """What a model's files say, before their names are resolved."""

    texts: dict[Path, str] = {}
    declarations: list[Declaration] = []
    automata: list[ImitatorAutomaton] = []
    constraints: list[tuple[Mark, Expr]] = []  # Of `init`, with the initial locations.
    assignments: list[tuple[Mark, Expr]] = []
    queries: list[ImitatorQuery] = []
    uses: Uses = field(default_factory=Uses)
    problems: list[Problem] = []
    notes: list[Problem] = []


def parse_query(path: Path, source: ImitatorModel) -> None:
    scanner = Scanner(path)
    source.texts[path] = scanner.text
    try:
        if scanner.accept("property"):
            scanner.expect(":=")
        if not scanner.accept("#synth", "#witness", "#exhibit", "#exemplify", "#exemplification"):
            raise scanner.expected("#synth or #witness")
        start = scanner.mark
        if start.text not in (*QUERIES, "EF_"):
            raise scanner.fault(f"the query {start.text[:40]!r} is not supported; {', '.join(QUERIES)} are")
        kind, terms = QUERIES[scanner.take().text.removesuffix("_")], Terms(scanner, source.uses)
        in_time = terms.interval(ELAPSED) if start.text == "EF_" else TRUE
        condition = TRUE if kind == "no_deadlock" else all_of([terms.condition(), in_time])
        scanner.accept(";")
        projection = []
        if scanner.accept("projectresult"):
            scanner.expect("(")
            projection = scanner.names("a parameter", ")")
            scanner.accept(";")
        scanner.expect(END)
        source.queries.append(ImitatorQuery(start, kind, condition, projection))
    except SyntaxFault as fault:
        source.problems.append(fault.problem)


class ModelParser:
    def __init__(self, path: Path, source: ImitatorModel, including: tuple[Path, ...] = ()) -> None:
        self._scanner = Scanner(path)
        self._terms = Terms(self._scanner, source.uses)
        self._source = source
        self._including = (*including, path.resolve())
        self._automata: list[ImitatorAutomaton] = []
        source.texts[path] = self._scanner.text

    def parse(self) -> None:
        while self._scanner.current != END:
            self._attempt(self._section, _SECTIONS)
        # Updates run in the order of the automata, and IMITATOR puts the included ones first.
        self._source.automata += self._automata

    def _attempt(self, parse: Callable[[], None], resume_at: tuple[str, ...]) -> None:
        start = self._scanner.mark
        try:
            parse()
        except SyntaxFault as fault:
            self._source.problems.append(fault.problem)
            if self._scanner.mark is start:
                self._scanner.take()
            self._scanner.skip_to(*resume_at)

    def _section(self) -> None:
        scanner = self._scanner
        if scanner.accept("var"):
            while scanner.at_name and scanner.current not in _UNSUPPORTED:
                self._attempt(self._declarations, (";", *_SECTIONS))
                scanner.accept(";")
        elif scanner.accept("automaton"):
            self._automaton()
        elif scanner.accept("init"):
            self._init()
        elif scanner.accept("#include"):
            self._include()
        elif scanner.current in ("controllable", "uncontrollable"):
            self._source.notes.append(scanner.take().problem("which actions are controllable matters to games only"))
            scanner.expect("actions", ":")
            scanner.names("an action", ";")
        elif scanner.current in _UNSUPPORTED:
            raise scanner.fault(f"{_UNSUPPORTED[scanner.current]} are not supported ({scanner.following})")
        elif scanner.current == "end" and scanner.following == END:
            scanner.take()
        else:
            raise scanner.expected("'var', 'automaton' or 'init'")

    def _include(self) -> None:
        scanner = self._scanner
        if len(scanner.current) < 3 or scanner.current[0] != '"':
            raise scanner.expected("a file name in quotes")
        name = scanner.take()
        scanner.accept(";")
        path = scanner.path.parent / name.text[1:-1]
        try:
            resolved = path.resolve(strict=True)
        except (OSError, RuntimeError):
            raise SyntaxFault(name.problem(f"there is no file {name.text}")) from None
        if resolved in self._including:
            raise SyntaxFault(name.problem(f"{name.text} includes itself"))
        if len(self._including) > MAX_INCLUDE_DEPTH:
            raise SyntaxFault(name.problem(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep"))
        try:
            if resolved not in self._source.texts:  # Shared declarations are often included by several files.
                ModelParser(resolved, self._source, self._including).parse()
        except ProblemsError as error:
            self._source.problems += error.problems

    def _declarations(self) -> None:
        scanner = self._scanner
        entries = []
        while not scanner.accept(":"):
            name = scanner.name("a name or ':'")
            entries.append((name, self._terms.value_for(name) if scanner.accept("=") else None))
            if scanner.current != ":":
                scanner.expect(",")
        if scanner.current in ("binary", "void") or scanner.following in ("list", "stack", "queue"):
            kind = scanner.current if scanner.current in ("binary", "void") else scanner.following
            raise scanner.fault(f"the type {kind} of {', '.join(name.text for name, _ in entries)} is not supported")
        if scanner.current not in _TYPES:
            raise scanner.expected("a type such as clock, parameter or int")
        declared = _TYPES[scanner.take().text]
        sizes = self._sizes(declared)
        for name, value in entries:
            if isinstance(array := arrays.variables_of(name.text, sizes), arrays.Elements):
                self._source.uses.arrays[name.text] = array
            parts = self._terms.each_named(name, value or array)
            self._source.declarations += (Declaration(mark, declared, part if value else None) for mark, part in parts)
        scanner.expect(";")

    def _sizes(self, declared: VariableType) -> list[int]:
        """Reads the sizes of an array type. In `int array(2) array(3)` the last size is the outermost."""
        scanner, sizes = self._scanner, list[int]()
        while scanner.accept("array"):
            scanner.expect("(")
            size = self._terms.expression()
            if not (isinstance(size, Value) and size.kind == "integer" and 0 < size.data <= arrays.MOST_ELEMENTS):
                raise scanner.fault(f"the size of an array must be a number from 1 to {arrays.MOST_ELEMENTS}")
            scanner.expect(")")
            sizes.insert(0, size.data)
            if prod(sizes) > arrays.MOST_IN_ALL or len(sizes) > 8 or declared in ("clock", "parameter"):
                raise scanner.fault(f"an array holds at most {arrays.MOST_IN_ALL:,} discrete values, in 8 dimensions")
        if scanner.current in ("list", "stack", "queue"):
            raise scanner.fault(f"the type {scanner.current} is not supported")
        return sizes

    def _automaton(self) -> None:
        scanner = self._scanner
        automaton = ImitatorAutomaton(scanner.name("the automaton's name"))
        self._automata.append(automaton)
        if scanner.accept("actions", "synclabs"):
            scanner.expect(":")
            automaton.actions = scanner.names("an action", ";")
        faults = len(self._source.problems)
        while scanner.current in _LOCATION or (scanner.current == "when" and automaton.locations):
            parse = self._edge if scanner.current == "when" else self._location
            self._attempt(parse, ("when", *_LOCATION, *_SECTIONS))
        if not scanner.accept("end") and len(self._source.problems) == faults:
            raise scanner.expected("'loc', 'when' or 'end'")

    def _location(self) -> None:
        scanner = self._scanner
        flags = []
        while scanner.current in _FLAGS:
            flags.append(scanner.take().text)
        scanner.expect("loc")
        location = ImitatorLocation(scanner.name("the location's name"), flags)
        self._automata[-1].locations.append(location)
        if scanner.accept("["):
            self._source.notes.append(location.name.problem("the location's cost is left out; no query here reads it"))
            self._terms.expression()
            scanner.expect("]")
        scanner.expect(":")
        scanner.accept("invariant", "while")
        location.invariant = self._terms.condition()
        while scanner.current in ("stop", "flow"):
            stopped = scanner.take().text == "stop"
            scanner.expect("{")
            while not scanner.accept("}"):
                clock = scanner.name("a clock")
                if not stopped:
                    scanner.expect("'", "=")
                location.rates.append((clock, number(0) if stopped else self._terms.value_for(clock)))
                if scanner.current != "}":
                    scanner.expect(",")
        if scanner.accept("wait") and scanner.accept("{"):
            scanner.expect("}")

    def _edge(self) -> None:
        scanner = self._scanner
        start, guard = scanner.take(), self._terms.condition()
        action, steps = None, None
        while not scanner.accept("goto"):
            if action is None and scanner.accept("sync"):
                action = scanner.name("an action")
            elif steps is None and scanner.accept("do"):
                scanner.expect("{")
                steps = self._terms.updates()
                scanner.expect("}")
            else:
                raise scanner.expected("'sync', 'do' or 'goto'")
        self._automata[-1].locations[-1].edges.append(
            ImitatorEdge(start, guard, action, steps or (), scanner.name("a location"))
        )
        scanner.expect(";")

    def _init(self) -> None:
        scanner = self._scanner
        scanner.expect(":=")
        if not scanner.accept("{"):
            self._constraints()
            return
        while not scanner.accept("}"):
            if scanner.accept("discrete", "rational", "rat"):
                scanner.expect("=")
                self._discrete()
            else:
                scanner.expect("continuous", "=")
                self._constraints()
        scanner.accept(";")

    def _discrete(self) -> None:
        scanner = self._scanner
        while not scanner.accept(";"):
            if scanner.accept(","):
                continue
            start = scanner.mark
            if scanner.at_name and scanner.following != "is":
                scanner.take()
                if not self._terms.accept_assignment():
                    raise scanner.expected("':='")
                self._source.assignments += self._terms.each_named(start, self._terms.value_for(start))
            else:
                self._source.constraints.append((start, self._terms.condition()))
            if scanner.current != ";":
                scanner.expect(",")

    def _constraints(self) -> None:
        scanner = self._scanner
        scanner.accept("&", "&&")
        if scanner.current != ";":
            start = scanner.mark
            self._source.constraints += ((start, part) for part in conjuncts(self._terms.condition()))
        scanner.expect(";")
