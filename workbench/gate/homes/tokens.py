"""Access tokens. They come from the environment or the system's keyring, and are written nowhere else."""

import os
from contextlib import suppress

import keyring
from keyring.errors import KeyringError

from workbench.gate.homes.connection import normal_address
from workbench.model.problems import ProblemsError

ADDRESS_VARIABLE, TOKEN_VARIABLE = "HASS_SERVER", "HASS_TOKEN"
_SERVICE = "rule-workbench"


def usual_address() -> str:
    """The address in the environment; empty if there is none."""
    with suppress(ProblemsError):
        return normal_address(os.environ.get(ADDRESS_VARIABLE, ""))
    return ""


def known_token(address: str) -> str:
    """The token for an address, or empty text.

    A token counts for its own address only, since a project can name any.
    """
    if address == usual_address() and (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        return token
    with suppress(KeyringError):
        return keyring.get_password(_SERVICE, address) or ""
    return ""


def remember_token(address: str, token: str) -> bool:
    """Stores a token in the system's keyring, and says whether there is one that took it."""
    try:
        keyring.set_password(_SERVICE, address, token)
    except KeyringError:
        return False
    return True
