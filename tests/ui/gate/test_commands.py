from tests.gate.samples import LAMP, OPEN, SHUT, project


def test_a_report_is_saved_and_a_damaged_history_is_announced(shell, document, user, tmp_path):
    shell.gate.history.path.parent.mkdir(parents=True, exist_ok=True)
    shell.gate.history.path.write_text("damaged" * 100)
    document.load(project(LAMP, OPEN, SHUT))
    shell.actions["gate.report"].trigger()
    user.choose_file(tmp_path / "report.html")
    user.settle()
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "damaged" in user.banners()[0]
