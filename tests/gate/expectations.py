"""Projects whose findings are accepted or in a baseline."""

from workbench.gate.baselines import since_baseline


def tally(verify, changed):
    change = since_baseline(changed, verify(changed))
    return {name: len(getattr(change, name)) for name in ("new", "known", "resolved") if getattr(change, name)}
