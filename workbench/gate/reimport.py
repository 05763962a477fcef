"""How a second import meets the work done since the first."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from workbench.gate.gaps import placeless
from workbench.gate.homes.links import lineages, titles
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.rules import Rule


class Reimport(Struct, frozen=True):
    project: Project
    kept: tuple[str, ...]  # The titles of the rules whose edits stay.
    replaced: tuple[str, ...]  # Of those whose edits gave way, since the home changed them too.


def with_additions(new: Project, current: Project, first: Project | None = None) -> Project:
    """A fresh import with what the files cannot hold: the layout, the policy, and what was added to `first`."""
    is_known, first = first is not None, first or Project()
    ids = {each.id for each in new.properties}
    properties = [each for each in current.properties if each.id not in ids and each not in first.properties]
    effects = [each for each in current.effects if each not in new.effects and each not in first.effects]
    declared, untouched = {each.var: each for each in new.variables}, set(first.variables)
    for each in current.variables:
        # Without the first import, an edited declaration cannot be told from one that the files have changed.
        if each not in untouched and (each.var not in declared or is_known):
            declared[each.var] = each
    settings = current.settings
    if new.settings.jurisdictions is not None or settings.jurisdictions == first.settings.jurisdictions:
        settings = replace(settings, jurisdictions=new.settings.jurisdictions)
    earlier = {rule.id: rule for rule in current.rules if any(gap.accepted for gap in rule.gaps)}
    return replace(
        edits.keep_layout(new, current),
        name=current.name or new.name,
        description=current.description or new.description,
        rules=tuple(_with_accepted_gaps(rule, earlier[rule.id]) if rule.id in earlier else rule for rule in new.rules),
        properties=(*new.properties, *properties),
        variables=tuple(declared.values()),
        effects=(*new.effects, *effects),
        settings=settings,
        baseline=current.baseline,
        accepted=current.accepted,
    )


def import_home_again(home: Project, current: Project, first: Project | None = None) -> Reimport:
    """Merges a fresh import of a home with the project.

    Edits that are not saved back yet stay, unless the home has changed the same automation.
    """
    edited = [each for each in lineages(current, home) if each.changed_here]
    kept = [each for each in edited if not each.changed_there]
    successors = {each.current.rule: each for each in kept if each.current}

    def with_edits(rules: Iterable[Rule]) -> tuple[Rule, ...]:
        return tuple(filter(None, (successors[rule.id].rule if rule.id in successors else rule for rule in rules)))

    merged = replace(
        home,
        things=current.things,
        machines=current.machines,
        rules=with_edits(home.rules) + tuple(each.rule for each in kept if each.rule and not each.current),
        home=replace(home.home, scripts=with_edits(home.home.scripts)),
        sources=(
            *(each for each in home.sources if each.rule not in successors),
            *(each.source for each in kept if each.source),
        ),
    )
    replaced = [each for each in edited if each.changed_there and (each.rule or each.current)]
    return Reimport(with_additions(merged, current, first), tuple(titles(kept)), tuple(titles(replaced)))


def with_places_of(project: Project, moved: Project) -> Project:
    """Updates the lines that gaps name, so that a rule which has only moved does not count as changed."""
    others = {rule.id: rule for rule in moved.rules if rule.gaps}

    def placed(rule: Rule) -> Rule:
        other = others.get(rule.id, rule)
        same = list(map(placeless, rule.gaps)) == list(map(placeless, other.gaps))
        return replace(rule, gaps=other.gaps) if same else rule

    return replace(project, rules=tuple(map(placed, project.rules)))


def _with_accepted_gaps(rule: Rule, earlier: Rule) -> Rule:
    """Carries over a rule's accepted gaps, wherever it has moved to, if the rest of the rule is the same."""
    if replace(rule, gaps=()) != replace(earlier, gaps=()):
        return rule
    held = {placeless(gap): gap for gap in earlier.gaps if gap.accepted}
    gaps = [replace(held.pop(placeless(gap), gap), reason=gap.reason) for gap in rule.gaps]
    return replace(rule, gaps=(*gaps, *held.values()))
