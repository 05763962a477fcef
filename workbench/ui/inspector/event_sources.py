"""Rows of a form that show, and change, where each event comes from."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QGridLayout, QWidget

from workbench.model.event_sources import EventSources, declare_event
from workbench.model.machines import DONE, EVERY_EVENT, EventSource
from workbench.ui import theme
from workbench.ui.inspector.form import Form
from workbench.ui.widgets.buttons import clear_layout
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.text import PlainLabel

_SOURCES: dict[EventSource, str] = {"outside": "Outside", "internal": "A raise only", "both": "Outside or a raise"}
_MOST_EVENTS = 30


def add_event_sources(form: Form[Any], events: Callable[[], Iterable[str]]) -> None:
    box = QWidget()
    grid = QGridLayout(box)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setHorizontalSpacing(theme.GAP)
    grid.setColumnStretch(1, 1)
    choices: dict[str, Choice] = {}

    def declare(event: str, source: EventSource) -> None:
        form.document.apply("Declare Event", declare_event(form.project, event, source))

    def update() -> None:
        named = [each for each in dict.fromkeys(events()) if each != EVERY_EVENT and not each.startswith(DONE)]
        if named[:_MOST_EVENTS] != list(choices):
            clear_layout(grid)
            choices.clear()
            for line, event in enumerate(named[:_MOST_EVENTS]):
                choices[event] = Choice(f"Source of {event}")
                choices[event].chosen.connect(partial(declare, event))
                label = PlainLabel(event)
                label.setMaximumWidth(120)
                grid.addWidget(label, line, 0)
                grid.addWidget(choices[event], line, 1)
        sources = EventSources(form.project)
        for event, choice in choices.items():
            choice.set_options(
                {k: text for k, text in _SOURCES.items() if k != "outside" or event not in sources.raised}
            )
            choice.set_value(sources.source(event))

    form.on_update(update)
    form.heading("Events come from", lambda: choices)
    form.add("", box, lambda: choices)
