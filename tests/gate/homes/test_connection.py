"""A token goes to the address that it is meant for, and to no other."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import keyring
import pytest

from workbench.gate.homes import tokens
from workbench.gate.homes.connection import normal_address
from workbench.gate.homes.running import RunningStore
from workbench.model.problems import ProblemsError


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" HomeAssistant.local ", "http://homeassistant.local:8123"),
        ("https://home.example/lovelace/0", "https://home.example"),
        ("[::1]:8000", "http://[::1]:8000"),
    ],
)
def test_an_address_is_taken_as_people_type_it(typed, address):
    assert normal_address(typed) == address


@pytest.mark.parametrize("typed", ["", "ftp://home", "home:port", "http://me:secret@home"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(ProblemsError, match="not an address"):
        normal_address(typed)


def test_the_token_of_the_environment_counts_only_for_its_address(monkeypatch):
    monkeypatch.setattr(keyring, "get_password", lambda _, address: {"http://kept:1": "kept"}.get(address))
    monkeypatch.setenv("HASS_SERVER", "mine:1")
    monkeypatch.setenv("HASS_TOKEN", "mine")
    assert [tokens.known_token(f"http://{name}:1") for name in ("mine", "kept", "other")] == ["mine", "kept", ""]


@pytest.mark.parametrize(("status", "cause"), [(302, "redirects"), (200, "not a Home Assistant")])
def test_another_kind_of_server_is_asked_once_and_gets_no_token(status, cause):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(str(self.headers))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(ProblemsError, match=cause):
            RunningStore(f"http://127.0.0.1:{server.server_port}", "the-token").read()
        server.shutdown()
    assert len(requests) == 1 and "the-token" not in requests[0]
