"""A conversation with a running Home Assistant, over its WebSocket and REST interfaces."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any, NoReturn, TypeVar
from urllib.parse import quote, urlsplit

import aiohttp

from workbench.formats.files import MAX_FILE_BYTES, refusal

T = TypeVar("T")
TIMEOUT_S = 20.0  # For each answer.
_USUAL_PORT = 8123
_OPTIONS_PATH = "/api/config/config_entries/options/flow"
_BAD_TOKEN = "it does not accept this token; make a long-lived access token in an administrator's profile"


def normal_address(typed: str) -> str:
    """An address as scheme, host and port, from `homeassistant.local` or a link copied from a browser.

    Raises ProblemsError.
    """
    text = typed.strip()
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        port = parts.port or (None if "://" in text else _USUAL_PORT)
    except ValueError:
        raise refusal("", "this is not an address such as http://homeassistant.local:8123") from None
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or " " in parts.hostname:
        raise refusal("", "this is not an address such as http://homeassistant.local:8123")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}" + (f":{port}" if port else "")


def converse(address: str, token: str, talk: Callable[["Connection"], Awaitable[T]]) -> T:
    """Connect, talk and hang up. It blocks, and raises ProblemsError. No proxy is used, and no redirect followed."""

    async def refuse_redirect(*_: object) -> NoReturn:
        raise refusal(address, "it redirects to another address; give that one, if you trust it with the token")

    async def run() -> T:
        tracing = aiohttp.TraceConfig()
        tracing.on_request_redirect.append(refuse_redirect)
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_S)
        async with (
            aiohttp.ClientSession(address, timeout=timeout, trace_configs=[tracing]) as session,
            session.ws_connect("/api/websocket", max_msg_size=MAX_FILE_BYTES) as socket,
        ):
            connection = Connection(address, token, session, socket)
            await connection.sign_in()
            return await talk(connection)

    if not (token.isascii() and token.isprintable()):
        raise refusal(address, _BAD_TOKEN)
    # The messages are our own, since those of the library can quote the request with its token.
    try:
        return asyncio.run(run())
    except TimeoutError:
        raise refusal(address, f"it did not answer within {TIMEOUT_S:g} seconds") from None
    except aiohttp.ClientSSLError:
        raise refusal(address, "no secure connection could be made; is its certificate valid for this name?") from None
    except aiohttp.ClientConnectorError:
        raise refusal(address, "nothing answers at this address") from None
    except (aiohttp.ClientResponseError, ValueError, LookupError, TypeError, AttributeError):
        raise refusal(address, "what answers there is not a Home Assistant") from None
    except (aiohttp.ClientError, OSError):
        raise refusal(address, "the connection was lost") from None


class Connection:
    def __init__(
        self, address: str, token: str, session: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse
    ) -> None:
        self._address, self._token, self._session, self._socket = address, token, session, socket
        self._numbers = count(1)
        self._unreadable: set[str] = set()  # The domains whose file the editor cannot read.

    async def sign_in(self) -> None:
        if (await self._receive())["type"] != "auth_required":
            raise ValueError
        await self._socket.send_json({"type": "auth", "access_token": self._token})
        if (await self._receive())["type"] != "auth_ok":
            raise refusal(self._address, _BAD_TOKEN)

    async def ask(self, command: str, *, optional: bool = False, **fields: object) -> Any:
        """The result of a WebSocket command. An optional one that fails gives None."""
        await self._socket.send_json({"id": next(self._numbers), "type": command, **fields})
        answer = await self._receive()
        if answer["success"]:
            return answer["result"]
        if answer["error"]["code"] == "unauthorized":
            raise refusal(self._address, _BAD_TOKEN)
        if not optional:
            raise refusal(self._address, f"it refused {command}: {answer['error']['message']}")
        return None

    async def stored(self, domain: str, key: str) -> Any:
        """An automation, script or scene as Home Assistant's own editor has it; None if that does not have it.

        The editor reads no file with a `!secret` in it, so this holds none.
        """
        if domain in self._unreadable:  # Each attempt would put an error into its log.
            return None
        status, answer = await self._request("GET", _editor_path(domain, key))
        if status == 500:
            self._unreadable.add(domain)
        return answer if status == 200 else None

    async def helper_options(self, entry: str) -> dict[str, Any] | None:
        """The settings of a helper that was made in the interface. Its form is opened and closed, and not sent."""
        status, form = await self._request("POST", _OPTIONS_PATH, {"handler": entry})
        if status != 200 or form.get("type") not in ("form", "menu"):
            return None
        await self._request("DELETE", f"{_OPTIONS_PATH}/{quote(form['flow_id'], safe='')}")
        return _filled_in(form.get("data_schema")) if form["type"] == "form" else None

    async def store(self, domain: str, key: str, data: object) -> None:
        """Replace or add it or, for None, remove it. Home Assistant validates and reloads it."""
        status, answer = await self._request("DELETE" if data is None else "POST", _editor_path(domain, key), data)
        if status != 200:
            raise refusal(self._address, f'it refused the {domain} "{key}": {answer.get("message", status)}')

    async def _request(self, method: str, path: str, data: object = None) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {self._token}"}
        async with self._session.request(method, path, json=data, headers=headers) as response:
            if response.status in (401, 403):
                raise refusal(self._address, _BAD_TOKEN)
            return response.status, await response.json() if response.content_type == "application/json" else {}

    async def _receive(self) -> Any:
        message = await self._socket.receive(TIMEOUT_S)
        if message.type != aiohttp.WSMsgType.TEXT:
            raise ConnectionResetError
        return message.json()


def _editor_path(domain: str, key: str) -> str:
    return f"/api/config/{domain}/config/{quote(key, safe='')}"


def _filled_in(fields: list[dict[str, Any]]) -> dict[str, Any]:
    """The values that a form shows, with those of its sections."""
    values = {}
    for field in fields:
        if "schema" in field:
            values[field["name"]] = _filled_in(field["schema"])
        elif "suggested_value" in (field.get("description") or {}):
            values[field["name"]] = field["description"]["suggested_value"]
    return values
