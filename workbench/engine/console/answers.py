"""Answers the console's questions."""

import contextlib
import time
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbench.engine.console import plain_search, terms
from workbench.engine.console.modules import Library, Module, diagnostics_in, feed_safely
from workbench.engine.maude import interpreter
from workbench.workers.console import (
    Check,
    Chunk,
    ConsoleJob,
    ConsoleQuestion,
    Evaluate,
    Inspect,
    PathTo,
    Search,
    Verbatim,
)
from workbench.workers.console_results import Checked, ConsoleError, Printed, Reduced, Result, Searched

if TYPE_CHECKING:
    from workbench.engine.console.symbolic_search import CompiledModule

_library = Library()


def answer(job: ConsoleJob) -> Result | ConsoleError:
    interpreter.load_prelude()
    if len(job.program) > len(_library.said):
        _compiled.cache_clear()  # A chunk can redefine the module or what it imports.
        _library.catch_up(job.program)
    question = job.question
    if isinstance(question, Inspect):
        _prepare(job.program[question.first : question.end])
        return Result(warnings=tuple(each for said in _library.said[question.first : question.end] for each in said))
    try:
        with interpreter.diagnostics() as lines:
            result = _answer(question)
    except ConsoleError as error:
        return error
    except RecursionError:
        return ConsoleError("limit", "A term is nested too deeply for a symbolic search.")
    return replace(result, warnings=tuple(dict.fromkeys(diagnostics_in(lines))))


def _answer(question: ConsoleQuestion) -> Result:
    if isinstance(question, Check):
        return _check(question)
    module = _library.module(question.module)
    match question:
        case Evaluate():
            return _evaluate(module, question)
        case Search():
            return _search(module, question)
        case PathTo():
            return plain_search.path_to(module, question)
        case Verbatim(text):
            feed_safely(f"select {module} .")
            return _printed(feed_safely(f"{text} ."))
    return Result()


def _printed(lines: list[str]) -> Printed:
    said = tuple(diagnostics_in(lines))
    if any(each.severity == "error" for each in said):
        unknown = said[0].message.startswith("no module")
        raise ConsoleError("unknown_module" if unknown else "parse_error", "Maude refused the command.", said)
    return Printed("\n".join(line for line in lines if not line.startswith("=" * 20)))


def _evaluate(module: Module, question: Evaluate) -> Reduced:
    term = terms.parse(module, question.term)
    if question.how == "reduce" or question.bound == 0:
        rewrites = term.reduce()
    else:
        rewrite = term.rewrite if question.how == "rewrite" else term.frewrite
        rewrites = rewrite(-1 if question.bound is None else question.bound)
    return Reduced(terms.text_of(term), str(term.getSort()), rewrites)


def _search(module: Module, question: Search) -> Searched:
    began = time.process_time()
    if question.symbolic:
        from workbench.engine.console import symbolic_search

        searched = symbolic_search.search(_compiled(question.module), question)
    else:
        searched = plain_search.search(module, question)
    return replace(searched, depth_bound=question.max_depth, seconds=time.process_time() - began)


@lru_cache(maxsize=1)
def _compiled(name: str) -> "CompiledModule":
    from workbench.engine.console.symbolic_search import (
        CompiledModule,  # Plain modules need not wait for the polyhedra.
    )

    return CompiledModule(_library.module(name))


def _prepare(chunks: tuple[Chunk, ...]) -> None:
    """Compiles the module that is likely to be searched, before the query is typed."""
    name = next((chunk.name for chunk in reversed(chunks) if chunk.kind == "module"), "")
    if _library.uses_smt(name):
        with contextlib.suppress(ConsoleError, RecursionError):
            _compiled(name)


def _check(question: Check) -> Checked:
    """Answers `check`. A formula that the module cannot read may still be plain arithmetic."""
    from workbench.engine.console import satisfiability

    module = _library.module(question.module)
    sort = module.findSort("Boolean")
    if sort is None or terms.attempt(module, question.formula, sort.kind()) is None:
        module = _library.module("REAL-INTEGER")
    return satisfiability.check(module, terms.parse(module, question.formula, module.findSort("Boolean").kind()))
