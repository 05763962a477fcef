"""Authority that is gained over several grants."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from workbench.checks.pairwise.shapes import ShapedRule
from workbench.checks.pairwise.wording import finding
from workbench.language.printing import quote, show_number
from workbench.model.findings import Finding

_NAMED_LINKS = 8


def escalation_chains(cascades: Iterable[Finding], entries: Mapping[str, ShapedRule]) -> Iterator[Finding]:
    """For each rule, the chain from the least privileged rule that leads to it in two grants or more."""
    enabled = defaultdict(list)
    for cascade in cascades:
        enabled[cascade.rules[0]].append(cascade.rules[1])
    # A step from a rule is taken at most twice: as the start of a chain, and as a later link.
    links: dict[tuple[str, bool], tuple[str, bool] | None] = {}
    for origin in sorted(enabled, key=lambda rule: (entries[rule].shape.needs, rule)):
        needs = entries[origin].shape.needs
        reached = [(rule, False) for rule in sorted(enabled[origin]) if (rule, False) not in links]
        links.update(dict.fromkeys(reached))
        for link in reached:
            for rule in sorted(enabled.get(link[0], ())):
                if (rule, True) in links:
                    continue
                links[rule, True] = link
                reached.append((rule, True))
                if entries[rule].shape.needs > needs:
                    yield _chain([entries[each] for each in (origin, *_last_links((rule, True), links))])


def _last_links(end: tuple[str, bool], links: Mapping[tuple[str, bool], tuple[str, bool] | None]) -> list[str]:
    chain: list[str] = []
    link: tuple[str, bool] | None = end
    while link and len(chain) < _NAMED_LINKS:
        chain.append(link[0])
        link = links[link]
    return chain[::-1]


def _chain(chain: list[ShapedRule]) -> Finding:
    first, *between, last = (quote(entry.rule.id) for entry in chain)
    message = (
        f"{first} needs authority {show_number(chain[0].shape.needs)}, and through the grants of {', '.join(between)} "
        f"it leads to {last}, which needs authority {show_number(chain[-1].shape.needs)}."
    )
    return finding("escalation_chain", message, [*dict.fromkeys(chain)])
