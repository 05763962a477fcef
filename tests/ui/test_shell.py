import asyncio

from msgspec.structs import replace

from workbench.model.project import Project


def test_undo_restores_the_project_and_the_modified_flag(document, user):
    before = document.project
    document.apply("Rename", replace(before, name="Office"))
    assert document.modified
    user.press("Ctrl+Z")
    assert document.project is before and not document.modified


def test_a_command_may_be_a_coroutine_that_asks(shell, user):
    answers = []

    async def command():
        await asyncio.sleep(0)
        answers.append(await shell.ask("Go on?", "", ["Yes", "No"]))

    shell.actions.add("test.ask", "Ask", command, keys="F12")
    user.press("F12")
    user.answer("No")
    user.settle()
    assert answers == ["No"]


def test_a_name_without_an_extension_gets_that_of_the_filter(shell, user, tmp_path):
    task = shell.run(shell.choose_save_path("Export", "rules", ["Rule JSON (*.json)"]))
    user.choose_file(tmp_path / "out")
    assert user.finish(task) == tmp_path / "out.json"


def test_the_list_of_keys_has_every_key_under_the_commands_usual_name(document, user):
    document.apply("Rename", Project(name="other"))
    user.press("F1")
    lines = [" ".join(line.split()) for line in user.find("Keys", within=user.dialog()).toPlainText().splitlines()]
    assert {"Edit", "Undo Ctrl+Z", "Redo Ctrl+Shift+Z, Ctrl+Y"} <= set(lines)
