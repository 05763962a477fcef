"""Jurisdictions are lower-case codes: ISO 3166 for countries, and `eu` for the European Union."""

EU = "eu"
# Greece is `gr` to ISO and `el` to the Union itself.
EU_MEMBERS = frozenset(
    {
        *("at", "be", "bg", "cy", "cz", "de", "dk", "ee", "el", "es", "fi", "fr", "gr", "hr"),
        *("hu", "ie", "it", "lt", "lu", "lv", "mt", "nl", "pl", "pt", "ro", "se", "si", "sk"),
    }
)


def covers(area: str, place: str) -> bool:
    area, place = area.strip().lower(), place.strip().lower()
    return area == place or (area == EU and place in EU_MEMBERS)
