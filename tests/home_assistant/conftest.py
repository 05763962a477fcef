"""These tests need HOME_ASSISTANT_PYTHON, a Python that has Home Assistant installed."""

import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def in_home_assistant():
    if not (python := os.environ.get("HOME_ASSISTANT_PYTHON")):
        pytest.skip("HOME_ASSISTANT_PYTHON is not set")

    def run(jobs):
        driver = Path(__file__).with_name("driver.py")
        done = subprocess.run([python, driver], input=json.dumps(jobs), capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
