"""The plot of a parameter region, with the choice of its axes and a slider for each other parameter."""

from fractions import Fraction
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QHBoxLayout, QLineEdit, QSlider, QWidget

from workbench.language.parsing import parse_constant
from workbench.language.printing import show_number
from workbench.language.tokens import ExpressionError
from workbench.model.regions import Region
from workbench.ui import theme
from workbench.ui.results.region_plot import RegionPlot
from workbench.ui.results.region_slice import Slice, Span, Values, interesting_span, round_step
from workbench.ui.widgets.buttons import column
from workbench.ui.widgets.containers import scrolling
from workbench.ui.widgets.text import ElidedLabel, Paragraph, PlainLabel, named, tooltip

_NOTCHES = 100
_CONTROLS_WIDTH = 196


class RegionView(QWidget):
    """A plot of a parameter region, with its controls.

    `inside` and `outside` say what is known of a point there. It starts at `sample`.
    """

    picked = Signal(object)  # The values of a point in the region.

    def __init__(self, region: Region, sample: Values, tint: str, inside: str, outside: str) -> None:
        super().__init__()
        region = replace(region, parameters=tuple(sorted(region.parameters)))
        self._region, self._tint, self._inside, self._outside = region, tint, inside, outside
        self.values = {name: sample.get(name, Fraction(0)) for name in region.parameters}
        self._spans = {name: interesting_span(region, name, self.values) for name in region.parameters}
        self.values = {name: min(max(self.values[name], low), high) for name, (low, high) in self._spans.items()}
        self.plot = RegionPlot()
        self.readout = Paragraph()
        self.axes = named(QComboBox(), "Parameter across"), named(QComboBox(), "Parameter upwards")
        self._rows: dict[str, tuple[QWidget, QSlider, QLineEdit]] = {}
        form = QWidget()
        grid = QGridLayout(form)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(theme.TIGHT)
        grid.setColumnStretch(1, 1)
        # The parameters that the region depends on most make the best first view.
        rows = [row for part in region.parts[:50] for row in part if row not in region.domain]
        names = sorted(region.parameters, key=lambda name: -sum(name in dict(row.coefficients) for row in rows))
        self._shown = (*sorted(names[:2], key=region.parameters.index), "")[:2]
        for position, (title, box) in enumerate(zip(("Across", "Up"), self.axes, strict=True)):
            box.addItems(region.parameters)
            box.setCurrentText(self._shown[position])
            box.setMinimumWidth(60)
            box.activated.connect(self._choose_axes)
            if len(names) > 1:
                grid.addWidget(PlainLabel(title, "muted"), position, 0)
                grid.addWidget(box, position, 1, 1, 2)
        for position, name in enumerate(region.parameters, 2):
            for place, widget in enumerate(self._row(name)):
                grid.addWidget(widget, position, place)
        controls = scrolling(column(form, self.readout, None, margin=theme.GAP))
        controls.setFixedWidth(_CONTROLS_WIDTH)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, theme.TIGHT, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.plot, 1)
        layout.addWidget(controls)
        self.plot.point_moved.connect(self._read_point)
        self.plot.picked.connect(self._pick)
        self.plot.zoomed.connect(self._zoom)
        self._draw()

    def _row(self, name: str) -> tuple[QWidget, QSlider, QLineEdit]:
        label = ElidedLabel(name)
        label.setToolTip(tooltip(name))
        label.setFixedWidth(min(label.sizeHint().width() + 2, 64))
        slider = named(QSlider(Qt.Orientation.Horizontal), f"Slider for {name}")
        slider.setMaximum(_NOTCHES)
        field = named(QLineEdit(), f"Value of {name}", 52)
        slider.valueChanged.connect(partial(self._slide, name))
        field.editingFinished.connect(partial(self._type, name))
        self._rows[name] = label, slider, field
        return self._rows[name]

    def _choose_axes(self) -> None:
        across, up = (box.currentText() for box in self.axes)
        self._shown = (self._shown[1], self._shown[0]) if across == up else (across, up)
        for box, name in zip(self.axes, self._shown, strict=True):
            box.setCurrentText(name)
        self._draw()

    def _slide(self, name: str, notch: int) -> None:
        low, high = self._spans[name]
        step = round_step((high - low) / _NOTCHES)
        self.values[name] = min(max(round((low + (high - low) * notch / _NOTCHES) / step) * step, low), high)
        self._draw(sliding=name)

    def _type(self, name: str) -> None:
        try:
            value = parse_constant(self._rows[name][2].text())
        except ExpressionError:
            value = None
        if value and value.is_number:
            self.values[name] = amount = Fraction(value.data)
            self._spans[name] = min(self._spans[name][0], amount), max(self._spans[name][1], amount)
            self._draw()
        else:
            self.readout.say(f"{name} needs a number, such as 2.5 or 1/3.")

    def _zoom(self, notches: int) -> None:
        for name in filter(None, self._shown):
            low, high = self._spans[name]
            # Moving out keeps the lower end, since most parameters are not negative.
            centre, scale = self.values[name], Fraction(2) ** -notches
            floor = min(low, interesting_span(self._region, name, self.values)[0])
            start = centre - (centre - low) * scale
            start = start if floor < 0 else max(start, floor)
            self._spans[name] = start, start + (high - low) * scale
        self._draw()

    def _draw(self, sliding: str = "") -> None:
        across, up = self._shown
        strip: Span = Fraction(-1), Fraction(1)
        plane = Slice(self._region, across, up, self._spans[across], self._spans.get(up, strip), dict(self.values))
        self.plot.show_plane(plane, self._tint, (self.values[across], self.values.get(up, Fraction(0))))
        for name, (label, slider, field) in self._rows.items():
            for widget in (label, slider, field):
                widget.setVisible(name not in self._shown)
            low, high = self._spans[name]
            field.setText(show_number(self.values[name]))
            if name != sliding:
                with QSignalBlocker(slider):
                    slider.setValue(round((self.values[name] - low) / (high - low) * _NOTCHES))
        self._read_point()

    def _read_point(self) -> None:
        plane, point = self.plot.plane, self.plot.point
        assert plane is not None
        self.values = plane.values_at(point)
        standing = self._inside if plane.contains(point) else self._outside
        place = ", ".join(f"{name} = {show_number(self.values[name])}" for name in self._shown if name)
        self.readout.say(f"{place}\n{standing if plane.allows(point) else 'The project rules these values out.'}")
        self.plot.setAccessibleDescription(self.readout.text())

    def _pick(self) -> None:
        if self.plot.plane and self.plot.plane.contains(self.plot.point):
            self.picked.emit(dict(self.values))
