"""Parses the template language. Every function raises CodeError."""

import re
from functools import cache, lru_cache
from typing import Any, cast

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken
from msgspec.structs import replace

from workbench.language.templates import syntax
from workbench.language.templates.syntax import CodeError, Declarator, Definition, Name, Numeral, Term, TypeName
from workbench.language.tokens import MAX_LENGTH

# Infix operators form one flat chain here, because a rule for each level triples the time to build the tables.
_GRAMMAR = r"""
definitions: (variables | typedef | function | instantiation | system | priorities | ";")*
parameters: (parameter ("," parameter)*)?
selections: (binding ("," binding)*)?
terms: (term ((","|";") term?)*)?

variables: type declarators ";"
typedef: "typedef" type declarators ";"
declarators: declarator ("," declarator)*
declarator: name sizes [equals initial]
sizes: ("[" (term | range) "]")*
?initial: term | "{" initial ("," initial)* "}" -> braces
function: type name "(" parameters ")" block
parameter: type [ampersand] name sizes
instantiation: name ["(" parameters ")"] equals name "(" arguments ")" ";"
system: "system" processes (below processes)* ";"
processes: name ("," name)*
priorities: _PRIORITIES channels (below channels)* ";"
channels: channel ("," channel)*
?channel: name | channel "[" term "]" -> subscript

?type: QUALIFIER type -> qualified | range | name -> named_type | "struct" "{" variables+ "}" -> record
range: RANGE "[" term ["," term] "]"
binding: name ":" type

block: "{" (statement | variables | typedef)* "}"
?statement: block | sequence ";"
    | "if" "(" term ")" statement ["else" statement] -> if_else
    | "while" "(" term ")" statement -> while_loop
    | "do" statement "while" "(" term ")" ";" -> do_loop
    | "for" "(" sequence ";" [term] ";" sequence ")" statement -> for_loop
    | "for" "(" binding ")" statement -> range_loop
    | "return" [term] ";" -> returned
    | "assert" term ";" -> assertion
sequence: (term ("," term)*)?

?term: chain | chain "?" term ":" term -> ternary | chain ASSIGN term -> assignment
?chain: operand (INFIX operand)*
?operand: postfix | PREFIX operand -> prefixed | STEP operand -> step_before
    | QUANTIFIER "(" binding ")" term -> quantified
?postfix: name | NUMBER -> number | STRING -> string | "(" term ")" -> bracketed
    | postfix "[" term "]" -> subscript | postfix "." name -> member | postfix "(" arguments ")" -> application
    | postfix STEP -> step_after | postfix "'" -> derivative
arguments: (term ("," term)*)?
name: NAME
equals: ASSIGN
ampersand: INFIX
below: INFIX

NAME: /[^\W\d][\w$#]*/
NUMBER: /[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?/
STRING: /"[^"\n]*"/
QUALIFIER.2: /(const|urgent|broadcast|meta|hybrid)\b/
RANGE.2: /(int|scalar)(?=\s*\[)/
QUANTIFIER.2: /(forall|exists|sum)(?=\s*\(\s*\w+\s*:)/
_PRIORITIES.2: /chan\s+priority\b/
PREFIX.2: /[-+!~]|not\b/
INFIX.2: /&&|\|\||<<|>>|[<>]\?|[<>=!]=|\*\*|[-+*\/%&|^<>]|(and|or|xor|imply)\b/
ASSIGN.3: /:=|(<<|>>|[-+*\/%&|^])?=(?!=)/
STEP.4: "++" | "--"
COMMENT.5: /\/\/[^\n]*|\/\*[\s\S]*?\*\//
CHART.5: /(gantt|progress|IO\s+\w+(\([^()]*\))?)\s*\{[^{}]*\}/
%ignore COMMENT
%ignore CHART
%ignore /\s+|\\\n/
"""
_LEVELS = "|| or xor imply", "&& and", "|", "^", "&", "== !=", "< <= > >=", "<? >?", "<< >>", "+ -", "* / %", "**"
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_UNREAD = re.compile(r"\b(dynamic|spawn|import|before_update|after_update|switch)\b")
_MOST_DIGITS = 30
_NOTHING = syntax.Compound(())


def parse_definitions(text: str) -> tuple[Definition, ...]:
    return _parsed(text, "definitions")


def parse_parameters(text: str) -> tuple[Declarator, ...]:
    return _parsed(text, "parameters")


def parse_selections(text: str) -> tuple[Declarator, ...]:
    return _parsed(text, "selections")


def parse_terms(text: str) -> tuple[Term, ...]:
    """Parses updates, or the parts of a condition, with commas or semicolons between them."""
    return _parsed(text, "terms")


@lru_cache(maxsize=4096)
def _parsed(text: str, start: str) -> tuple[Any, ...]:
    if len(text) > MAX_LENGTH:
        raise CodeError(f"the text is longer than the limit of {MAX_LENGTH:,} characters")
    try:
        return cast("tuple[Any, ...]", _parser().parse(text, start)) if text.strip() else ()
    except (UnexpectedToken, UnexpectedCharacters) as error:
        if foreign := _UNREAD.search(text.split("\n")[max(error.line, 1) - 1]):
            raise CodeError(f"'{foreign[1]}' is a part of UPPAAL's language that is not read", error.line) from None
        raise syntax_error(error) from None


def syntax_error(error: UnexpectedToken | UnexpectedCharacters) -> CodeError:
    if isinstance(error, UnexpectedCharacters):
        return CodeError(f"{error.char!r} is not expected here", error.line)
    if error.token.type == "$END":
        return CodeError("the text ends too early; is a ';', a bracket or an operand missing?", error.line)
    return CodeError(f"{error.token.value.split()[0][:40]!r} is not expected here", error.line)


@cache
def _parser() -> Lark:
    starts = ["definitions", "parameters", "selections", "terms"]
    return Lark(_GRAMMAR, parser="lalr", start=starts, transformer=_TreeBuilder())


def _flat(groups: list[Any]) -> tuple[Any, ...]:
    return tuple(each for group in groups for each in (group if isinstance(group, list) else [group]))


def _one_of(token: Token, *spellings: str) -> Token:
    if token not in spellings:
        raise CodeError(f"{token.value!r} is not expected here", token.line or 0)
    return token


class _TreeBuilder(Transformer[Token, Any]):
    """Builds the syntax tree from lark's.

    One method for each rule of the grammar. A rule that gives several definitions gives a list.
    """

    def definitions(self, parts: list[Any]) -> tuple[Any, ...]:
        return _flat(parts)

    parameters = selections = terms = declarators = sizes = processes = channels = arguments = definitions

    def variables(self, parts: list[Any]) -> list[Declarator]:
        return [Declarator(parts[0], *each) for each in parts[1]]

    def typedef(self, parts: list[Any]) -> list[syntax.Typedef]:
        return [*map(syntax.Typedef, self.variables(parts))]

    def declarator(self, parts: list[Any]) -> tuple[Any, ...]:
        return parts[0], parts[1], parts[-1]

    def braces(self, parts: list[Any]) -> Term:
        return syntax.Braces(tuple(parts))

    def function(self, parts: list[Any]) -> Definition:
        return syntax.FunctionDefinition(*parts)

    def parameter(self, parts: list[Any]) -> Declarator:
        return Declarator(parts[0], parts[2], parts[3], by_reference=bool(parts[1]))

    def instantiation(self, parts: list[Any]) -> Definition:
        return syntax.Instantiation(parts[0], parts[1] or (), parts[-2], parts[-1])

    def system(self, parts: list[Any]) -> Definition:
        return syntax.SystemLine(tuple(parts[::2]))

    def priorities(self, parts: list[Any]) -> Definition:
        return syntax.ChannelPriorities(tuple(parts[::2]))

    def qualified(self, parts: list[Any]) -> TypeName:
        type_name: TypeName = parts[1]
        return replace(type_name, qualifiers=type_name.qualifiers | {str(parts[0])})

    def named_type(self, parts: list[Any]) -> TypeName:
        return TypeName(parts[0])

    def record(self, parts: list[Any]) -> TypeName:
        fields = _flat(parts)
        return TypeName(Name("struct", fields[0].name.line), fields=fields)

    def range(self, parts: list[Any]) -> TypeName:
        return TypeName(self.name(parts), bounds=tuple(each for each in parts[1:] if each is not None))

    def binding(self, parts: list[Any]) -> Declarator:
        return Declarator(parts[1], parts[0])

    def block(self, parts: list[Any]) -> syntax.Compound:
        return syntax.Compound(_flat(parts))

    sequence = block

    def if_else(self, parts: list[Any]) -> syntax.Statement:
        return syntax.IfElse(parts[0], parts[1], parts[2] or _NOTHING)

    def while_loop(self, parts: list[Any]) -> syntax.Statement:
        return syntax.WhileLoop(*parts)

    def do_loop(self, parts: list[Any]) -> syntax.Statement:
        return syntax.Compound((parts[0], syntax.WhileLoop(parts[1], parts[0])))

    def for_loop(self, parts: list[Any]) -> syntax.Statement:
        first, test, step, body = parts
        return syntax.Compound((first, syntax.WhileLoop(test or Numeral(True), syntax.Compound((body, step)))))

    def range_loop(self, parts: list[Any]) -> syntax.Statement:
        return syntax.RangeLoop(*parts)

    def returned(self, parts: list[Any]) -> syntax.Statement:
        return syntax.Return(parts[0])

    def assertion(self, parts: list[Any]) -> syntax.Statement:
        return syntax.Assertion(parts[0])

    def ternary(self, parts: list[Any]) -> Term:
        return syntax.Ternary(*parts)

    def assignment(self, parts: list[Any]) -> Term:
        return syntax.Assignment(parts[1][:-1].strip(":"), parts[0], parts[2])

    def chain(self, parts: list[Any]) -> Term:
        operands: list[Term] = [parts[0]]
        operators: list[str] = []

        def reduce(level: int) -> None:
            while operators and PRECEDENCE[operators[-1]] >= level:
                right = operands.pop()
                operands[-1] = syntax.Infix(operators.pop(), operands[-1], right)

        for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
            reduce(PRECEDENCE[operator])
            operators.append(str(operator))
            operands.append(operand)
        reduce(0)
        return operands[0]

    def prefixed(self, parts: list[Any]) -> Term:
        return syntax.Prefixed(str(parts[0]), parts[1])

    def bracketed(self, parts: list[Any]) -> Term:
        """The term inside brackets. They settle how far a `not` reaches, on which UPPAAL's versions differ."""
        inner: Term = parts[0]
        return replace(inner, operator="!") if isinstance(inner, syntax.Prefixed) and inner.operator == "not" else inner

    def step_before(self, parts: list[Any]) -> Term:
        return syntax.Assignment(parts[0][0], parts[1], Numeral(1))

    def step_after(self, parts: list[Any]) -> Term:
        return syntax.Assignment(parts[1][0], parts[0], Numeral(1), postfix=True)

    def quantified(self, parts: list[Any]) -> Term:
        return syntax.Quantified(str(parts[0]), parts[1], parts[2])

    def number(self, parts: list[Any]) -> Term:
        if len(parts[0]) > _MOST_DIGITS:
            raise CodeError(f"a number may have at most {_MOST_DIGITS} digits", parts[0].line)
        return Numeral(int(parts[0]) if parts[0].isdigit() else float(parts[0]))

    def string(self, parts: list[Any]) -> Term:
        return Numeral(str(parts[0]))

    def subscript(self, parts: list[Any]) -> Term:
        return syntax.Subscript(*parts)

    def member(self, parts: list[Any]) -> Term:
        return syntax.Member(*parts)

    def application(self, parts: list[Any]) -> Term:
        return syntax.Application(*parts)

    def derivative(self, parts: list[Any]) -> Term:
        return syntax.Derivative(parts[0])

    def equals(self, parts: list[Any]) -> Token:
        return _one_of(parts[0], "=", ":=")

    def ampersand(self, parts: list[Any]) -> Token:
        return _one_of(parts[0], "&")

    def below(self, parts: list[Any]) -> Token:
        return _one_of(parts[0], "<")

    def name(self, parts: list[Any]) -> Name:
        return Name(str(parts[0]), parts[0].line)
