"""A running Home Assistant as a home to read and to save back to."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from workbench.formats import home_assistant
from workbench.formats.files import refusal
from workbench.formats.home_assistant.documents import YamlDocument, parse
from workbench.formats.imported import Imported
from workbench.gate.homes.backups import PartlyWrittenError
from workbench.gate.homes.connection import Connection, converse
from workbench.gate.homes.links import data_digest
from workbench.gate.homes.snapshot import AUTOMATIONS, SCRIPTS, Snapshot, take_snapshot
from workbench.gate.homes.store import FileChange, HomeStore
from workbench.ir.lower.home.literals import WITHHELD
from workbench.model.home import Entity
from workbench.model.problems import Problem, ProblemsError

_NOT_EDITABLE = (
    "it has been removed, or is in a file that Home Assistant's editor does not manage; import the folder to edit that"
)


class _ItemChange(NamedTuple):
    """What one request changes. None stands for no automation or script."""

    domain: str
    key: str
    before: Any
    after: Any


class RunningStore(HomeStore):
    """A running Home Assistant, seen as a set of files.

    Each automation and script counts as a file of its own. Only `read` and the writing methods connect.
    """

    def __init__(self, address: str, token: str) -> None:
        self.location, self._token = address, token
        self.snapshot = Snapshot({}, {})

    def read(self) -> Imported:
        self.snapshot = converse(self.location, self._token, lambda home: take_snapshot(home, self._token))
        return self.read_with(())

    def read_with(self, changes: Sequence[FileChange]) -> Imported:
        files = self.snapshot.files | {each.name: each.after or "" for each in changes}
        with TemporaryDirectory() as temporary:
            root = Path(temporary).resolve()
            for folder in (AUTOMATIONS, SCRIPTS):
                (root / folder).mkdir()
            for name, text in files.items():
                if not (root / name).resolve().is_relative_to(root):
                    raise refusal(self.location, f"it names a blueprint outside its folder: {name}")
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text, encoding="utf-8", errors="replace")
            try:
                imported = home_assistant.read([root])
            except ProblemsError as error:
                raise refusal(self.location, error.problems[0].message) from None
        notes = (replace(each, place=each.place.removeprefix(str(root)).lstrip("/\\")) for each in imported.notes)
        home = replace(imported.project.home, entities=self._completed(imported.project.home.entities))
        project = replace(imported.project, name=urlsplit(self.location).hostname or "", home=home)
        return Imported(project, imported.format, tuple(notes))

    def text(self, name: str) -> str | None:
        return self.snapshot.files.get(name)

    def empty_destinations(self, home: Imported) -> list[str]:
        return [AUTOMATIONS]

    def is_made(self, change: FileChange) -> bool:
        async def ask(home: Connection) -> bool:
            return all([_same(await home.stored(each.domain, each.key), each.after) for each in _items([change])])

        return converse(self.location, self._token, ask)

    def check_writable(self, changes: Sequence[FileChange]) -> None:
        if items := list(_items(changes)):
            converse(self.location, self._token, lambda home: self._check(home, items))

    def write(self, changes: Sequence[FileChange]) -> None:
        items = list(_items(changes))
        begun: list[_ItemChange] = []

        async def send(home: Connection) -> None:
            await self._check(home, items)
            for item in items:
                begun.append(item)
                await home.store(item.domain, item.key, item.after)

        async def take_back(home: Connection) -> bool:
            for item in reversed(begun):
                if _same(await home.stored(item.domain, item.key), item.after):
                    await home.store(item.domain, item.key, item.before)
            return True

        try:
            converse(self.location, self._token, send)
        except ProblemsError as error:
            restored = not begun
            with suppress(ProblemsError):
                restored = restored or converse(self.location, self._token, take_back)
            if restored:
                raise
            advice = "some of the changes may have been made; once it answers again, undo the save or save again"
            raise PartlyWrittenError([*error.problems, Problem("", advice)]) from None

    def _completed(self, entities: dict[str, Entity]) -> dict[str, Entity]:
        """Adds what no file of the snapshot holds: the names that the owner sees, and which entities follow others."""
        named = dict(entities)
        for entity, settings in self.snapshot.settings.items():
            known = named.get(entity, Entity())
            named[entity] = replace(known, settings=json.dumps(settings), is_template=known.members is None)
        for entity, state in self.snapshot.states.items():
            if isinstance(name := state["attributes"].get("friendly_name"), str) and entity in named:
                named[entity] = replace(named[entity], name=name)
        return named

    async def _check(self, home: Connection, items: Sequence[_ItemChange]) -> None:
        for item in items:
            stored = await home.stored(item.domain, item.key)
            if not _same(stored, item.before):
                cause = _NOT_EDITABLE if stored is None else "it has changed in the meantime, so nothing was written"
                raise refusal(f'the {item.domain} "{(item.before or item.after).get("alias", item.key)}"', cause)


def _items(changes: Sequence[FileChange]) -> Iterator[_ItemChange]:
    for change in changes:
        before, after = (parse(YamlDocument(change.name, text or "")) for text in (change.before, change.after))
        if WITHHELD.search(change.before or ""):
            raise refusal(change.name, _NOT_EDITABLE)
        if WITHHELD.search(change.after or ""):
            raise refusal(change.name, "it holds a value that was withheld as a possible secret; type the real one")
        try:
            json.dumps(after)
        except TypeError:
            raise refusal(change.name, "a tag such as !secret cannot be sent to a running Home Assistant") from None
        if change.name.startswith(SCRIPTS):
            yield _ItemChange("script", PurePosixPath(change.name).stem, before, after)
            continue
        if any(each and "id" not in each for each in (before, after)):
            raise refusal(change.name, _NOT_EDITABLE if before else "a new automation needs an id")
        old, new = ({str(each["id"]): each} if each else {} for each in (before, after))
        yield from (_ItemChange("automation", key, old.get(key), new.get(key)) for key in new | old)


def _same(one: Any, other: Any) -> bool:
    return data_digest(one) == data_digest(other)
