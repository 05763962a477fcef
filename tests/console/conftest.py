from tests.console.driver import fresh, maude  # noqa: F401
