"""What the printers of both languages share: names, comments, the layout of statements, and the templates."""

import re
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import jinja2
from slugify import slugify

from workbench import __version__
from workbench.engine.code.program import ARGUMENT, MOST_STEPS, CommandBody, Field, Program
from workbench.ir.lower.rules import QUEUE
from workbench.language.printing import show_number
from workbench.model.expressions import UNSET, And, Arithmetic, Compare, Expr, Not, Or, Value, Var
from workbench.model.refs import Ref
from workbench.paths import RESOURCES

_LEVELS = {"+": 5, "-": 5, "*": 6, "/": 6, "//": 6, "%": 6}
ATOM = 7


class Identifiers:
    """Gives each thing an identifier that is like its title, and unlike all others and every reserved word."""

    def __init__(self, reserved: Iterable[str] = (), prefix: str = "") -> None:
        self._taken, self._prefix = set(reserved), prefix
        self._names: dict[Hashable, str] = {}

    def of(self, key: Hashable, title: str = "") -> str:
        if key not in self._names:
            stem = self._prefix + identifier(title or str(key), may_start_with_digit=bool(self._prefix))
            serial, name = 1, stem
            while name in self._taken:
                serial += 1
                name = f"{stem}_{serial}"
            self._taken.add(name)
            self._names[key] = name
        return self._names[key]


def identifier(title: str, may_start_with_digit: bool = False) -> str:
    name = slugify(title.replace("->", "to"), separator="_", lowercase=False, entities=False)[:60] or "unnamed"
    return f"n{name}" if name[0].isdigit() and not may_start_with_digit else name


def comment(text: str) -> str:
    """Text that cannot end a comment or a docstring, or join lines, in either language."""
    return re.sub(r"""[^\w .,:;()<>=!+'&|\[\]{}%°-]""", " ", text).strip()


class Printer:
    """Prints a program. A subclass spells the leaves and the statements."""

    AND, OR, NOT = "and", "or", "not "

    def __init__(self, program: Program, reserved: Iterable[str]) -> None:
        self.program = program
        self.fields = [each for each in program.fields.values() if each.var.owner != ARGUMENT]
        self.fields.sort(key=lambda each: ("input", "output", "state", "internal", "scratch").index(each.role))
        self._fields = Identifiers(reserved)
        self._actions = Identifiers(prefix="do_")
        for each in self.fields:
            self.field(each.var)

    def field(self, var: Var) -> str:
        return self._fields.of(var, self.program.fields[var].title)

    def action(self, action: CommandBody) -> str:
        return self._actions.of(action.title)

    def covered(self, refs: Iterable[Ref]) -> list[str]:
        titles = (f"rule {ref.id}" if ref.kind == "rule" else self._titles[ref] for ref in refs)
        return list(map(comment, dict.fromkeys(titles)))

    @cached_property
    def _titles(self) -> dict[Ref, str]:
        return {ref: each.title.partition(" (")[0] for each in self.program.actions[::-1] for ref in each.fired}

    def remark(self, field: Field) -> str:
        declared = field.declared
        limits = [
            f"{word} {show_number(x)}" for word, x in (("from", declared.low), ("to", declared.high)) if x is not None
        ]
        facts = [field.title if field.title != self.field(field.var) else "", declared.unit, " ".join(limits)]
        return comment(", ".join(filter(None, facts)))

    def condition(self, test: Expr, level: int = 0) -> str:
        """Prints a condition, in parentheses if it binds less tightly than `level`.

        An `and` inside an `or` has them too.
        """
        match test:
            case And(operands) | Or(operands):
                word = self.AND if isinstance(test, And) else self.OR
                text = f" {word} ".join(self.condition(each, 1) for each in operands)
                return f"({text})" if level else text
            case Not(Compare("differs", Var() as var, _)):
                return self.presence(var, is_set=False)
            case Not(Compare("==" | "!=" as operator, left, right)):
                return self.condition(Compare("!=" if operator == "==" else "==", left, right), level)
            case Not(operand):
                return f"{self.NOT}({self.condition(operand)})"
            case Compare("differs", Var() as var, right) if right == UNSET:
                return self.presence(var, is_set=True)
            case Compare("==" | "!=" as operator, Var() as var, Value("boolean", truth)) if not self.program.fields[
                var
            ].is_optional:
                return self.variable(var) if truth == (operator == "==") else self.NOT + self.variable(var)
            case Compare():
                return self.comparison(test)
        assert isinstance(test, Value)
        return self.constant(test)

    def variable(self, var: Var) -> str:
        raise NotImplementedError

    def constant(self, value: Value) -> str:
        raise NotImplementedError

    def presence(self, var: Var, is_set: bool) -> str:
        raise NotImplementedError

    def comparison(self, test: Compare) -> str:
        raise NotImplementedError

    def render(self, template: str, **more: Any) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(RESOURCES / "code"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters["comment"] = comment
        given = {"version": __version__, "most_steps": MOST_STEPS, "queue_length": len(QUEUE)}
        return environment.get_template(template).render(p=self, program=self.program, **given, **more)


def level_of(operation: Arithmetic) -> int:
    return _LEVELS[operation.operator]


def bracketed(text: str, own: int, needed: int) -> str:
    return f"({text})" if own < needed else text
