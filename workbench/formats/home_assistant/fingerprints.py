"""Tells which parts of an imported rule have been edited since."""

from hashlib import blake2s

from msgspec.structs import replace

from workbench.language.printing import show, show_steps, show_triggers
from workbench.model.rules import Rule
from workbench.model.sources import Source


def fingerprints(rule: Rule) -> dict[str, str]:
    """A digest of each part of a rule, by the key that holds the part in an automation."""
    parts = {
        "id": rule.id,
        "alias": rule.description,
        "mode": rule.mode,
        "max": str(rule.max_runs),
        "initial_state": str(rule.enabled),
        "triggers": show_triggers(rule.on),
        "conditions": show(rule.when),
        "actions": show_steps(rule.then),
        "variables": show_steps(rule.variables),
    }
    return {key: blake2s(text.encode(errors="replace"), digest_size=8).hexdigest() for key, text in parts.items()}


def fingerprinted(source: Source, rule: Rule) -> Source:
    return replace(source, fingerprint=" ".join(fingerprints(rule).values()))


def edited_parts(rule: Rule, source: Source) -> list[str]:
    before = source.fingerprint.split()
    return [
        key for index, (key, digest) in enumerate(fingerprints(rule).items()) if before[index : index + 1] != [digest]
    ]
