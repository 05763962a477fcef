"""Reading a running Home Assistant and saving back to it."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from tests.gate.homes.test_saving import NEW, edited, opened
from tests.home_assistant.serving import serving
from tests.split_home import FILES, write_home
from workbench.gate.homes.backups import PartlyWrittenError, keep_backup, undo_save
from workbench.gate.homes.connection import converse
from workbench.gate.homes.running import RunningStore
from workbench.gate.homes.saving import draft_save
from workbench.gate.homes.store import FolderStore
from workbench.model import edits
from workbench.model.problems import ProblemsError
from workbench.model.refs import Ref

BLUEPRINT = """\
blueprint:
  name: Follow
  domain: automation
  input:
    leader:
    more:
      input:
        follower: {default: input_boolean.porch_lamp}
triggers: [{trigger: state, entity_id: !input leader, to: "on"}]
actions: [{action: input_boolean.turn_on, target: {entity_id: !input follower}}]
"""
MORE = {
    "blueprints/automation/mine/follow.yaml": BLUEPRINT,
    "automations.yaml": FILES["automations.yaml"]
    + "- {id: follow, use_blueprint: {path: mine/follow.yaml, input: {leader: input_boolean.guests}}}\n",
    "scenes.yaml": "- {id: '7', name: All dark, entities: {input_boolean.hall_lamp: 'off'}}\n",
    "configuration.yaml": FILES["configuration.yaml"] + "scene: !include scenes.yaml\n",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(write_home(tmp_path_factory.mktemp("running"), FILES | MORE)) as running:
        yield running


@pytest.fixture
def store(server):
    return RunningStore(server.address, server.token)


@contextmanager
def relay(address, cut_at):
    """A loopback port that passes everything on, until a request has `cut_at` in it. After that it is dead."""
    listener, dead = socket.create_server(("127.0.0.1", 0)), threading.Event()

    def pump(source, sink, watching):
        with suppress(OSError), source:
            while (data := source.recv(65536)) and not dead.is_set():
                if watching and cut_at in data:
                    dead.set()
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while client := listener.accept()[0]:
                home = socket.create_connection(("127.0.0.1", urlsplit(address).port))
                for ends in ((client, home, True), (home, client, False)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def stored(server, key):
    return converse(server.address, server.token, lambda home: home.stored("automation", key))


def test_it_reads_what_the_folder_holds(server, store):
    def meanings(project):
        return {rule.id: (rule.on, rule.when, rule.then, rule.mode) for rule in project.authored}

    project = store.read().project
    assert meanings(project) == meanings(FolderStore(server.folder).read().project)
    assert "use_blueprint" in store.text("automations/automation_2.yaml")
    assert "all_dark" in store.text("configuration.yaml") and "Hall" in store.text(".storage/core.area_registry")
    assert store.snapshot.states["input_boolean.guests"]["state"] == "off"
    assert server.token not in repr(project)


def test_it_saves_back_and_takes_that_back(server, store):
    project = edits.put_rule(edited(opened(store), "porch_on", mode="restart"), NEW)
    draft = draft_save(store, edits.remove(project, [Ref("rule", "porch_off")]))
    with keep_backup(store.location, draft.changes):
        store.write(draft.changes)
    assert stored(server, "porch_on")["mode"] == "restart"
    assert stored(server, "wake") and not stored(server, "porch_off")
    with pytest.raises(ProblemsError, match="has been removed"):
        store.write(draft.changes)
    undo_save(store)
    assert "mode" not in stored(server, "porch_on")
    assert stored(server, "porch_off") and not stored(server, "wake")


def test_an_automation_of_a_package_is_not_copied_into_the_editor(store):
    with pytest.raises(ProblemsError, match="editor does not manage"):
        draft_save(store, edited(opened(store), "hall_light", mode="restart"))


def test_a_wrong_token_is_named_as_the_cause_and_not_repeated(server):
    with pytest.raises(ProblemsError, match="does not accept this token") as caught:
        RunningStore(server.address, "not-the-token").read()
    assert "not-the-token" not in str(caught.value)


def test_a_connection_that_drops_during_a_save_leaves_a_way_back(server, store):
    draft = draft_save(store, edits.put_rule(edited(opened(store), "porch_on", mode="queued"), NEW))
    with relay(server.address, b"POST /api/config/automation/config/wake") as address:
        flaky = RunningStore(address, server.token)
        with pytest.raises(PartlyWrittenError, match="lost"), keep_backup(store.location, draft.changes):
            flaky.write(draft.changes)
        with pytest.raises(ProblemsError, match="lost"):
            flaky.read()
    assert stored(server, "porch_on")["mode"] == "queued"
    undo_save(store)
    assert "mode" not in stored(server, "porch_on")
