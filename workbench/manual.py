"""The entries of docs/findings.md, for showing beside a finding."""

import re

from workbench.paths import FINDINGS_PAGE


def entry_for(kind: str) -> str:
    """The manual's entry for a kind of finding.

    As Markdown, without its heading. Links become their text, since an installed program has no other page.
    """
    section = FINDINGS_PAGE.read_text(encoding="utf-8").partition(f"\n### `{kind}`\n")[2].partition("\n##")[0]
    section = re.sub(r"^Verdict: [^.]*\. ", "", section, flags=re.MULTILINE)  # It is the example's, not the user's.
    return re.sub(r"\[([^][]+)\]\([^)]+\)", r"\1", section).replace(" ✓", "").strip()
