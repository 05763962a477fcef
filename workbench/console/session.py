"""A conversation with Maude: what is loaded, the current module, the last search and the last model."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self, cast

from msgspec import Struct
from msgspec.structs import replace

from workbench.console import commands, printing, statements
from workbench.console.commands import Command, ShowPath
from workbench.console.sources import MaudeSource, SourceOrigin, resolve
from workbench.console.worker_connection import WorkerChannel
from workbench.workers.console import Arrow, Check, Chunk, ConsoleQuestion, Evaluate, Inspect, PathTo, Search
from workbench.workers.console_results import (
    Checked,
    ConsoleError,
    Diagnostic,
    Loaded,
    Printed,
    Reduced,
    Result,
    Searched,
    Walk,
)
from workbench.workers.process import DEFAULT_LIMITS, Limits

DEFAULT_TIMEOUT = 60.0


class CommandOutcome(Struct, frozen=True):
    command: str
    result: Result | ConsoleError | None  # None asks to quit.


class Session:
    """One conversation with Maude.

    Every method raises ConsoleError, except `run` and `run_file`, which report errors and go on.
    """

    def __init__(self, timeout: float = DEFAULT_TIMEOUT, limits: Limits = DEFAULT_LIMITS) -> None:
        self.timeout = timeout
        self.module = "CONVERSION"  # As in Maude, after its prelude.
        self.buffers: dict[Path, str] = {}  # Unsaved texts that stand in for their files.
        self.detailed = True  # Otherwise a search is run again when its graph or symbolic path is asked for.
        self.channel = WorkerChannel(limits)
        self._sources: list[MaudeSource] = []
        self._search: tuple[tuple[Chunk, ...], Search, Searched] | None = None
        self._model: Checked | None = None
        self._unfinished: Search | Evaluate | None = None  # What `continue` goes on with.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.close()

    def stop(self) -> None:
        """End the running command, which then fails as `cancelled`."""
        self.channel.stop()

    @property
    def modules(self) -> list[str]:
        return list(dict.fromkeys(name for source in self._sources for name in source.modules()))

    async def load(self, path: str | Path, *, timeout: float | None = None) -> Loaded:
        """Load a file's modules, and load them again whenever it changes. Commands in it are not run."""
        return await self._inspect(self._add(_origin_of(str(path))), timeout)

    async def load_text(self, text: str, *, name: str = "text", timeout: float | None = None) -> Loaded:
        """Load modules from a string. They replace those that were loaded under the same name."""
        return await self._inspect(self._add(SourceOrigin(name, text.removeprefix("\ufeff"))), timeout)

    def unload(self, name: str | Path) -> None:
        self._sources = [source for source in self._sources if source.origin.name != str(name)]

    async def diagnostics(self) -> list[Diagnostic]:
        """What is wrong with everything that is loaded, as the files are now."""
        program = self._program()
        said = await self.channel.ask(program, Inspect(0, len(program)), self.timeout)
        return list(dict.fromkeys((*self._problems(), *said.warnings)))

    async def reduce(self, module: str, term: str, *, timeout: float | None = None) -> Reduced:
        """The normal form of a term under the module's equations."""
        return cast(Reduced, await self.ask(Evaluate("reduce", term, module=module), timeout))

    async def rewrite(
        self, module: str, term: str, *, max_rewrites: int | None = None, timeout: float | None = None
    ) -> Reduced:
        """The term after the module's rules have been applied, at most `max_rewrites` times."""
        return cast(Reduced, await self.ask(Evaluate("rewrite", term, max_rewrites, module=module), timeout))

    async def search(
        self,
        module: str,
        start: str,
        pattern: str,
        *,
        arrow: Arrow = "=>*",
        condition: str = "",
        max_solutions: int | None = 1,
        max_depth: int | None = 100,
        symbolic: bool = False,
        fold: bool = True,
        timeout: float | None = None,
    ) -> Searched:
        """The states that match a pattern. There are no others only if the result is `exhausted`."""
        fragments = commands.parse_condition(condition) if condition.strip() else ()
        question = Search(start, arrow, pattern, fragments, max_solutions, max_depth, symbolic, fold, module=module)
        return cast(Searched, await self.ask(question, timeout))

    async def ask(self, question: ConsoleQuestion, timeout: float | None = None, until: int | None = None) -> Result:
        """Puts a question to the worker. `until` leaves out the chunks from that position on."""
        question = replace(question, module=question.module or self.module)
        if isinstance(question, Search):
            question = replace(question, detailed=self.detailed)
        program = self._program()[:until]
        searched: Result | None = None
        if isinstance(question, Search | Evaluate):
            self._unfinished = None
        try:
            searched = result = await self.channel.ask(program, question, timeout or self.timeout)
            if isinstance(question, Search) or (isinstance(question, Evaluate) and question.bound is not None):
                self._unfinished = question
        except ConsoleError as error:
            searched = error.partial
            if error.kind == "unknown_module":
                error.diagnostics += tuple(each for each in self._problems() if each.severity == "error")
            raise
        finally:
            # A failed command must not leave an older answer to be shown as its own.
            if isinstance(question, Search):
                self._search = (program, question, searched) if isinstance(searched, Searched) else None
            elif isinstance(question, Check):
                self._model = searched if isinstance(searched, Checked) else None
        self.module = question.module
        return result

    async def run(self, text: str, first_line: int = 1) -> AsyncIterator[CommandOutcome]:
        """Run typed modules and commands in order, until one of them is stopped or asks to quit."""
        for statement in statements.split(text):
            typed = SourceOrigin("", statement.text, first_line + statement.line - 1)
            async for outcome in self._run_statement(statement, typed):
                yield outcome
                if _ends_script(outcome):
                    return

    def run_file(self, path: str | Path, text: str | None = None) -> AsyncIterator[CommandOutcome]:
        """Load a file, or a text under that name, and run the commands in it."""
        return self._run_source(
            f"load {path}", _origin_of(str(path)) if text is None else SourceOrigin(str(path), text)
        )

    async def _run_statement(
        self, statement: statements.Statement, typed: SourceOrigin
    ) -> AsyncIterator[CommandOutcome]:
        try:
            if not statement.text:
                raise ConsoleError("parse_error", "A comment that starts with a parenthesis needs its ).")
            command = commands.parse(statement.text) if statement.kind == "command" else None
        except ConsoleError as error:
            yield CommandOutcome(statement.text, error)
            return
        if command is None or isinstance(command, commands.Load | commands.Setting):
            origin = _origin_of(command.name) if isinstance(command, commands.Load) else typed
            async for outcome in self._run_source(statement.text, origin):
                yield outcome
        else:
            yield await self._perform(statement.text, command)

    async def _run_source(self, text: str, origin: SourceOrigin) -> AsyncIterator[CommandOutcome]:
        source = self._add(origin)
        try:
            yield CommandOutcome(text, await self._inspect(source, None))
        except ConsoleError as error:
            yield CommandOutcome(text, error)
            if error.kind not in ("parse_error", "missing_file"):
                return
        modules = source.modules()
        redefines, seen = len(set(modules)) < len(modules), 0
        for scripted in source.script:
            if len(before := source.modules(scripted.after)) > seen:
                self.module, seen = before[-1], len(before)
            until = self._offset(source) + scripted.after if redefines else None
            yield (outcome := await self._perform(scripted.text, scripted.command, until))
            if _ends_script(outcome):
                return
        if len(modules) > seen:
            self.module = modules[-1]

    async def _perform(self, text: str, command: Command, until: int | None = None) -> CommandOutcome:
        try:
            match command:
                case ConsoleQuestion():
                    return CommandOutcome(text, await self.ask(command, until=until))
                case ShowPath():
                    return CommandOutcome(text, await self._path(command))
                case commands.Continue(more):
                    return CommandOutcome(text, await self._continued(more, until))
                case commands.Simple("graph"):
                    return CommandOutcome(text, Printed(printing.graph_text(await self._in_detail())))
                case commands.Simple("model"):
                    if self._model is None or self._model.answer != "sat":
                        raise ConsoleError("bad_input", "There is no model: the last check must have said sat.")
                    return CommandOutcome(text, Printed(printing.model_text(self._model)))
                case commands.Simple("help"):
                    return CommandOutcome(text, Printed(printing.HELP))
            return CommandOutcome(text, None)
        except ConsoleError as error:
            return CommandOutcome(text, error)

    async def _continued(self, more: int | None, until: int | None) -> Result:
        """Continues the last search or rewrite.

        It asks again with a higher bound, since a worker keeps nothing that a restart would lose.
        """
        question = self._unfinished
        if question is None:
            raise ConsoleError("bad_input", "There is no search or bounded rewrite to continue.")
        if isinstance(question, Evaluate):
            bound = None if more is None else min((question.bound or 0) + more, commands.MAX_BOUND)
            return await self.ask(replace(question, bound=bound), until=until)
        shown = len(self._last_search()[2].solutions)
        bound = None if more is None else min(shown + more, commands.MAX_BOUND)
        searched = cast(Searched, await self.ask(replace(question, max_solutions=bound), until=until))
        return replace(searched, already_shown=shown)

    def _last_search(self) -> tuple[tuple[Chunk, ...], Search, Searched]:
        if self._search is None:
            raise ConsoleError("bad_input", "There is no search to show.")
        return self._search

    async def _in_detail(self) -> Searched:
        program, question, searched = self._last_search()
        if question.detailed or (searched.ending == "interrupted" and not searched.solutions):
            return searched
        if searched.ending == "interrupted":
            question = replace(question, max_solutions=len(searched.solutions))
        return cast(Searched, await self.channel.ask(program, replace(question, detailed=True), self.timeout))

    async def _path(self, show: ShowPath) -> Result:
        program, question, searched = self._last_search()
        if show.style == "symbolic":
            if not searched.symbolic:
                raise ConsoleError("bad_input", "The last search was not an smt-search.")
            searched = await self._in_detail()
        solutions = [each for each in searched.solutions if show.state in (None, each.state)]
        if solutions:
            return Walk(searched.path(solutions[-1]), show.style)
        if show.state is None or searched.symbolic:
            where = "" if show.state is None else f" at state {show.state}"
            raise ConsoleError("bad_input", f"The last search has no solution{where}.")
        walk = await self.channel.ask(program, PathTo(question.start, show.state, module=question.module), self.timeout)
        return replace(cast(Walk, walk), style=show.style)

    def _add(self, origin: SourceOrigin) -> MaudeSource:
        """Adds or replaces a source.

        A source keeps its place, so that later ones can import it, unless one of them has hidden its modules.
        """
        source = MaudeSource(origin, self.buffers)
        names = [each.origin.name for each in self._sources]
        if origin.name and origin.name in names:
            place = names.index(origin.name)
            later = {name for each in self._sources[place + 1 :] for name in each.modules()}
            if later.isdisjoint(source.modules()):
                self._sources[place] = source
                return source
            del self._sources[place]
        self._sources.append(source)
        return source

    async def _inspect(self, source: MaudeSource, timeout: float | None) -> Loaded:
        program, first = self._program(), self._offset(source)
        try:
            said = await self.channel.ask(program, Inspect(first, first + len(source.chunks)), timeout or self.timeout)
        except ConsoleError:
            # A source that hangs or crashes Maude would do so again before every command.
            self._sources = [each for each in self._sources if each.origin != source.origin]
            raise
        self.module = next(reversed(source.modules()), self.module)
        diagnostics = (*source.problems, *said.warnings)
        if any(each.severity == "error" for each in diagnostics):
            missing = source.failure == "missing_file"
            raise ConsoleError(source.failure, "A file is missing." if missing else "The text has errors.", diagnostics)
        return Loaded(tuple(dict.fromkeys(source.modules())), warnings=diagnostics)

    def _program(self) -> tuple[Chunk, ...]:
        self._sources = [MaudeSource(each.origin, self.buffers) if each.changed else each for each in self._sources]
        return tuple(chunk for source in self._sources for chunk in source.chunks)

    def _offset(self, source: MaudeSource) -> int:
        place = max((at for at, each in enumerate(self._sources) if each.origin == source.origin), default=0)
        return sum(len(each.chunks) for each in self._sources[:place])

    def _problems(self) -> list[Diagnostic]:
        return [problem for source in self._sources if source.origin.name for problem in source.problems]


def _origin_of(name: str) -> SourceOrigin:
    found = resolve(name, Path.cwd())
    return SourceOrigin(str(found)) if isinstance(found, Path) else SourceOrigin("", f"load {found}")


def _ends_script(outcome: CommandOutcome) -> bool:
    return outcome.result is None or (isinstance(outcome.result, ConsoleError) and outcome.result.kind == "cancelled")
