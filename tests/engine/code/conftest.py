from tests.gate.conftest import gate  # noqa: F401
