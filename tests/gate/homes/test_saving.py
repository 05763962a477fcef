"""Edits go back into the files that they came from, and nothing else in those changes."""

import pytest
from msgspec.structs import replace

from tests.split_home import FILES, contents, write_home
from workbench.cli.arguments import parse
from workbench.cli.invocation import run_on
from workbench.formats import project_file
from workbench.gate.homes.links import linked
from workbench.gate.homes.saving import draft_save
from workbench.gate.homes.store import FolderStore
from workbench.gate.reimport import import_home_again
from workbench.language.parsing import parse_condition, parse_steps, parse_triggers
from workbench.model import edits
from workbench.model.problems import ProblemsError
from workbench.model.refs import Ref
from workbench.model.rules import Rule

NEW = Rule("wake", on=parse_triggers("at 06:30"), then=parse_steps('input_boolean.porch_lamp.state := "on"'))


@pytest.fixture
def store(tmp_path):
    return FolderStore(write_home(tmp_path))


def opened(store):
    return linked(store.read().project, store.location)


def edited(project, rule, **changes):
    return edits.put_rule(project, replace(edits.rule_of(project, rule), **changes))


def changed_lines(draft):
    return {each.name: [line for line in each.diff if line[0] in "+-"] for each in draft.changes}


def append_to(path, text):
    path.write_text(path.read_text() + text)


def test_an_untouched_home_has_nothing_to_save(store):
    project = project_file.read(project_file.write(opened(store)))
    assert draft_save(store, project).changes == ()


@pytest.mark.parametrize(("line_end", "mark"), [("\n", ""), ("\r\n", "\ufeff")])
def test_an_edit_changes_only_its_lines_in_every_kind_of_file(tmp_path, line_end, mark):
    store = FolderStore(write_home(tmp_path, line_end=line_end, mark=mark))
    project, before = opened(store), contents(tmp_path)
    for rule in ("porch_on", "porch_off", "hall_light", "guests_leave"):
        project = edited(project, rule, mode="restart")
    draft = draft_save(store, project)
    assert changed_lines(draft) == {
        "automations.yaml": ["+  mode: restart"] * 2,
        "packages/hall.yaml": ["+      mode: restart"],
        "rooms/guests.yaml": ["+mode: restart"],
    }
    store.write(draft.changes)
    for name, text in contents(tmp_path).items():
        assert "".join(line for line in text.splitlines(True) if "mode: restart" + line_end not in line) == before[name]
    assert draft_save(store, draft.after).changes == ()


def test_an_edited_alias_is_written_out_and_an_edited_anchor_is_refused(store):
    project, test = opened(store), parse_condition('input_boolean.guests.state == "on"')
    store.write(draft_save(store, edited(project, "porch_off", when=test)).changes)
    assert [rule.when == test for rule in store.read().project.rules if "porch_o" in rule.id] == [False, True]
    write_home(store.root)
    with pytest.raises(ProblemsError, match="shares an anchor"):
        draft_save(store, edited(project, "porch_on", when=test))
    with pytest.raises(ProblemsError, match="anchor"):
        draft_save(store, edits.remove(project, [Ref("rule", "porch_on")]))


@pytest.mark.parametrize(
    ("destination", "file"),
    [("", "automations.yaml"), ("packages/hall.yaml", "packages/hall.yaml"), ("rooms", "rooms/wake.yaml")],
)
def test_a_new_automation_goes_where_it_is_told(store, destination, file):
    draft = draft_save(store, edits.put_rule(opened(store), NEW), destination)
    assert draft.destinations == ("automations.yaml", "packages/hall.yaml", "rooms/")
    assert all(line[0] == "+" for line in changed_lines(draft)[file])
    store.write(draft.changes)
    assert {source.rule: source.path for source in store.read().project.sources}["wake"] == file


def test_an_empty_list_takes_new_automations(store):
    (store.root / "automations.yaml").write_text("[]")
    project = edits.put_rule(edits.put_rule(opened(store), NEW), replace(NEW, id="again"))
    store.write(draft_save(store, project).changes)
    assert {"wake", "again"} <= {rule.id for rule in store.read().project.rules}


def test_only_what_was_deleted_is_removed(store):
    append_to(store.root / "automations.yaml", "- id: broken\n  triggers: [\n")
    project = edits.remove(opened(store), [Ref("rule", "hall_light"), Ref("rule", "guests_leave")])
    (store.root / "rooms/late.yaml").write_text(FILES["rooms/guests.yaml"].replace("guests_leave", "late"))
    with pytest.raises(ProblemsError, match="not valid YAML"):
        draft_save(store, edits.put_rule(project, NEW))
    store.write(draft_save(store, project).changes)
    after = contents(store.root)
    assert "id: broken" in after["automations.yaml"] and "id: late" in after["rooms/late.yaml"]
    assert after["rooms/guests.yaml"] == "# Guests leave at noon.\n"
    assert "hall_light" not in after["packages/hall.yaml"] and "season" in after["packages/hall.yaml"]


def test_a_script_is_edited_in_its_file_and_removed_with_its_name(store):
    project = opened(store)
    assert changed_lines(draft_save(store, edited(project, "script.porch_dark", mode="restart"))) == {
        "scripts.yaml": ["+  mode: restart"]
    }
    assert draft_save(store, edits.remove(project, [Ref("rule", "script.porch_dark")])).changes[0].after == ""


def test_a_renamed_automation_is_not_added_a_second_time(store):
    project, _ = edits.rename(opened(store), Ref("rule", "guests_leave"), "noon")
    assert changed_lines(draft_save(store, project)) == {"rooms/guests.yaml": ["-id: guests_leave", "+id: noon"]}


def test_what_has_changed_in_the_meantime_is_refused(store):
    project, path = edited(opened(store), "guests_leave", mode="restart"), store.root / "rooms/guests.yaml"
    draft = draft_save(store, project)
    append_to(path, "# Later.\n")
    with pytest.raises(ProblemsError, match="changed in the meantime"):
        store.write(draft.changes)
    assert "# Later.\n" in draft_save(store, project).changes[0].after
    path.write_text(path.read_text().replace("12:00", "13:00"))
    with pytest.raises(ProblemsError, match="changed it in the meantime"):
        draft_save(store, project)


def test_edits_survive_a_second_import_unless_the_home_changed_the_same_automation(store):
    project = edits.remove(edits.put_rule(opened(store), NEW), [Ref("rule", "porch_off")])
    project = edited(edited(project, "hall_light", mode="restart"), "guests_leave", mode="restart")
    hall, guests = store.root / "packages/hall.yaml", store.root / "rooms/guests.yaml"
    hall.write_text("# A new comment.\n" + hall.read_text().replace("      action:", "      # Why.\n      action:"))
    guests.write_text(guests.read_text().replace("12:00", "13:00"))
    again = import_home_again(opened(store), project)
    assert (set(again.kept), again.replaced) == ({"wake", "porch_off", "hall_light"}, ("guests_leave",))
    lines = changed_lines(draft_save(store, again.project))
    assert lines.keys() == {"automations.yaml", "packages/hall.yaml"}
    assert lines["packages/hall.yaml"] == ["+      mode: restart"]


def test_an_accepted_gap_stays_accepted_when_its_automation_moves(store):
    path = store.root / "automations.yaml"
    append_to(path, "- id: mystery\n  use_blueprint: {path: missing.yaml}\n")
    project = opened(store)
    (gap,) = edits.rule_of(project, "mystery").gaps
    project = edited(project, "mystery", gaps=(replace(gap, accepted="It only notifies."),))
    path.write_text("# One.\n# Two.\n" + path.read_text())
    (gap,) = edits.rule_of(import_home_again(opened(store), project).project, "mystery").gaps
    assert gap.accepted == "It only notifies."


def test_apply_changes_a_folder_and_undo_takes_it_back(store, pool, tmp_path_factory, capsys):
    change = tmp_path_factory.mktemp("change") / "change.yaml"
    noon = "- {id: %s, alias: Guests leave, triggers: [{trigger: time, at: '12:00:00'}], actions: [%s]}\n"
    call = "{action: input_boolean.turn_%s, target: {entity_id: input_boolean.guests}}"

    def run(*arguments):
        return run_on(pool, parse(list(map(str, arguments))))

    change.write_text(noon % ("rival", call % "on"))
    assert run("apply", store.root, change) == 1
    assert contents(store.root) == FILES
    change.write_text(noon % ("guests_leave", call % "on") + noon.replace("12:", "18:") % ("evening", call % "off"))
    assert run("apply", store.root, change, "--into", "rooms") == 0
    after = contents(store.root)
    assert after["rooms/guests.yaml"] == FILES["rooms/guests.yaml"].replace("turn_off", "turn_on")
    assert "rooms/evening.yaml" in after and "+  - action: input_boolean.turn_on" in capsys.readouterr().out
    append_to(store.root / "rooms/guests.yaml", "# Mine.\n")
    assert run("undo", store.root) == 2
    (store.root / "rooms/guests.yaml").write_text(after["rooms/guests.yaml"])
    assert run("undo", store.root) == 0
    assert contents(store.root) == FILES
    assert run("undo", store.root) == 2


def test_a_repository_keeps_its_configuration_in_a_folder(tmp_path):
    write_home(tmp_path / "config")
    (tmp_path / "compose.yaml").write_text("- not an automation\n")
    store = FolderStore(tmp_path)
    assert not any(rule.gaps for rule in opened(store).rules)
    store.write(draft_save(store, edited(opened(store), "porch_on", mode="restart")).changes)
    assert "mode: restart" in (tmp_path / "config" / "automations.yaml").read_text()


def test_an_edit_of_what_home_assistant_refuses_names_that_cause(tmp_path):
    store = FolderStore(
        write_home(tmp_path, FILES | {"automations.yaml": FILES["automations.yaml"].replace("sun", "SUN")})
    )
    with pytest.raises(ProblemsError, match="written in lower case"):
        draft_save(store, edited(opened(store), "porch_on", mode="restart"))
