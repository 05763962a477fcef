"""Length-prefixed messages on a pipe between two of our own processes."""

import pickle
from typing import IO, Any

_HEADER_BYTES = 8


class FrameTooLargeError(Exception):
    pass


def send(pipe: IO[bytes], message: object) -> None:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    pipe.write(len(body).to_bytes(_HEADER_BYTES) + body)
    pipe.flush()


def receive(pipe: IO[bytes], max_bytes: int | None = None) -> Any:
    """Reads one message. Raises EOFError when the other side has gone, also in the middle of a message."""
    size = int.from_bytes(_read(pipe, _HEADER_BYTES))
    if max_bytes is not None and size > max_bytes:
        raise FrameTooLargeError(size)
    return pickle.loads(_read(pipe, size))


def _read(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data
