def test_health_passes_and_fails_when_it_should(command, monkeypatch):
    code, report = command("health", "--json")
    assert (code, [each["fault"] for each in report["tests"] if each["fault"]]) == (0, [])
    monkeypatch.setenv("WORKBENCH_DATA_DIR", "clean.json/below")
    code, text = command("health")
    assert code == 2 and "FAILED  the history" in text
