"""What is read beside the automations: `.storage`, the names of entities, and files that cannot be read."""

import json
import os

import pytest

from tests.home_files import BUTTON, ON, automation
from workbench.formats import home_assistant, project_file, registry
from workbench.formats.home_assistant.configuration import HomeConfiguration
from workbench.formats.home_assistant.documents import Unreadable, YamlDocument, parse
from workbench.formats.home_assistant.folder import Folder

MAIN = "automation:\n" + automation(BUTTON, ON, "id: a")


@pytest.fixture
def home(tmp_path):
    def read(more="", **storage):
        (tmp_path / "configuration.yaml").write_text(MAIN + more, encoding="utf-8")
        (tmp_path / ".storage").mkdir(exist_ok=True)
        for key, data in storage.items():
            (tmp_path / ".storage" / key.replace("core_", "core.")).write_text(json.dumps({"data": data}))
        configuration = HomeConfiguration(Folder(tmp_path))
        configuration.read_folder()
        return configuration

    return read


def entities(**settings):
    return {"entities": [{"id": name, "entity_id": f"light.{name}", **each} for name, each in settings.items()]}


def gaps(path):
    return [gap.reason for rule in registry.read([path]).project.rules for gap in rule.gaps]


def test_areas_floors_labels_and_devices_reach_their_entities(home):
    located = home(
        core_entity_registry=entities(
            by_device={"device_id": "d"},
            by_child={"device_id": "child"},
            moved={"device_id": "d", "area_id": "yard"},
            setting={"device_id": "d", "entity_category": "config", "labels": ["night"]},
            hidden={"area_id": "hall", "hidden_by": "user"},
            disabled={"area_id": "hall", "disabled_by": "user"},
        ),
        core_device_registry={
            "devices": [{"id": "d", "area_id": "hall"}],
            "child_devices": [{"id": "child", "parent_device_id": "d"}],
        },
        core_area_registry={"areas": [{"id": "hall", "floor_id": "ground", "labels": ["night"]}, {"id": "attic"}]},
    ).located
    in_hall = ["light.by_device", "light.by_child"]
    assert located == {
        "area_id hall": in_hall,
        "area_id attic": [],
        "area_id yard": ["light.moved"],
        "floor_id ground": in_hall,
        "label_id night": [*in_hall, "light.setting"],
        "device_id d": [*in_hall, "light.moved"],
        "device_id child": ["light.by_child"],
    }


def test_entities_are_named_as_in_home_assistant(home):
    names = ("name: Кухня", "name: Hall", "name: hall", "name: Up, unique_id: u", "name: Desk")
    groups = "".join(f"- {{platform: group, {name}, entities: light.x}}\n" for name in names)
    known = entities(renamed={"platform": "group", "unique_id": "u"}, desk={"platform": "hue"})
    found = home(f"light:\n{groups}", core_entity_registry=known).groups
    assert list(found) == ["light.kukhnia", "light.hall", "light.hall_2", "light.renamed", "light.desk_2"]


def test_what_is_made_in_the_interface_is_read_without_credentials(home, tmp_path):
    def entry(domain, title, **options):
        return {"domain": domain, "entry_id": title, "title": title, "options": options, "data": {"key": "hunter2"}}

    found = home(
        core_entity_registry=entities(x={}),
        core_config_entries={
            "entries": [
                entry("group", "All", group_type="light", entities=["x", "light.y"], all=True),
                entry("template", "Dark", template_type="binary_sensor", state="{{ is_state('light.x', 'off') }}"),
                entry("switch_as_x", "Lamp", target_domain="light", entity_id="switch.plug"),
                entry("threshold", "Cold", entity_id="sensor.t", lower=5, hysteresis=1),
                entry("mqtt", "Broker", password="hunter2"),
            ]
        },
        input_select={"items": [{"id": "mode", "name": "House mode", "options": ["day", "night"]}]},
        input_text={"items": [{"id": "pin", "name": "PIN", "mode": "password", "initial": "hunter2"}]},
    )
    assert (found.groups, found.all_groups) == ({"light.all": ["light.x", "light.y"]}, {"light.all"})
    assert list(found.templates) == ["binary_sensor.dark", "light.lamp", "binary_sensor.cold"]
    assert found.helpers["input_select.house_mode"]["options"] == ["day", "night"]
    assert "hunter2" not in repr(vars(found)) + project_file.write(registry.read([tmp_path]).project)


@pytest.mark.parametrize("key", ["light", "group", "scene", "script", "template", "input_select", "timer"])
@pytest.mark.parametrize("content", [None, b"name: K\xfcche", b"a: [b"])
def test_a_file_that_cannot_be_read_leaves_a_gap(key, content, tmp_path):
    (tmp_path / "configuration.yaml").write_text(f"{MAIN}{key}: !include part.yaml")
    if content:
        (tmp_path / "part.yaml").write_bytes(content)
    (reason,) = gaps(tmp_path)
    assert "part.yaml" in reason


@pytest.mark.parametrize("tag", ["list", "merge_list", "named", "merge_named"])
def test_a_folder_that_cannot_be_listed_leaves_a_gap(tag, tmp_path):
    key = "script" if "named" in tag else "automation more"
    (tmp_path / "configuration.yaml").write_text(f"{MAIN}{key}: !include_dir_{tag} parts")
    assert gaps(tmp_path) == []
    os.symlink("gone", tmp_path / "parts")
    (reason,) = gaps(tmp_path)
    assert reason.startswith("parts: the folder cannot be read")


@pytest.mark.parametrize("text", ["{", '{"data": {"entities": [{}]}}'])
def test_a_damaged_registry_leaves_a_gap(text, home, tmp_path):
    home()
    (tmp_path / ".storage/core.entity_registry").write_text(text)
    (reason,) = gaps(tmp_path)
    assert reason.startswith(".storage/core.entity_registry")


def test_an_unknown_kind_needs_its_custom_integration(tmp_path):
    (tmp_path / "automations.yaml").write_text(automation("{trigger: acme.shone}", ON))
    assert "has no trigger 'acme.shone'" in gaps(tmp_path)[0]
    (tmp_path / "custom_components/acme").mkdir(parents=True)
    assert gaps(tmp_path) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a:\n\tb: 1\n", "with a tab"), ("a:\xa01\nb: 2\n", "no-break space"), ("```yaml\na: 1\n```\n", "code block")],
)
def test_a_character_that_is_hard_to_see_is_named(text, cause):
    with pytest.raises(Unreadable, match=cause):
        parse(YamlDocument("a.yaml", text))


def test_the_limits_of_a_helper_may_be_in_quotes(tmp_path):
    (tmp_path / "a.yaml").write_text("counter: {c: {maximum: '5'}}\nautomation: {triggers: [], actions: []}")
    assert home_assistant.read([tmp_path / "a.yaml"]).project.home.entities["counter.c"].settings == '{"maximum": 5}'


def test_scripts_may_be_a_list_of_mappings(tmp_path):
    (tmp_path / "more.yaml").write_text(f"b: {{sequence: [{ON}]}}")
    scripts = f"script: [{{a: {{sequence: [{ON}]}}}}, !include more.yaml]"
    (tmp_path / "configuration.yaml").write_text(f"{scripts}\nautomation:\n{automation(BUTTON, ON)}")
    project = registry.read([tmp_path]).project
    assert ([each.id for each in project.home.scripts], len(project.rules)) == (["script.a", "script.b"], 1)
