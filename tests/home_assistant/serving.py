"""Starts a real Home Assistant on a loopback port."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest


@contextmanager
def serving(folder, helpers=()):
    if not (python := os.environ.get("HOME_ASSISTANT_PYTHON")):
        pytest.skip("HOME_ASSISTANT_PYTHON is not set")
    command = [python, "-P", Path(__file__).with_name("server.py"), folder, json.dumps(helpers)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield SimpleNamespace(folder=folder, **json.loads(process.stdout.readline()))
        finally:
            process.kill()
