"""JSON for reports and receipts."""

import json

import msgspec


def to_json(document: object, *, indent: int = 0) -> bytes:
    try:
        encoded = msgspec.json.encode(document)
    except UnicodeEncodeError:  # Half of a surrogate pair, as in the name of a file that is not UTF-8.
        text = json.dumps(msgspec.to_builtins(document), ensure_ascii=False)
        encoded = text.encode(errors="replace")
    return msgspec.json.format(encoded, indent=indent) + b"\n" if indent else encoded
