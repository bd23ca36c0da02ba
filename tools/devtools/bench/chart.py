"""SVG charts: of each plugin's time over the reference gradient's, and of time against budget."""

import math
from dataclasses import dataclass
from html import escape

from .measurement import Row
from .report import mean_ratio

COLOURS = {"kinase": "#1f6fb2", "linker": "#5aa469", "peer": "#e39a3b"}
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 780, 220, 56, 56, 12
BAR, GAP = 10, 7


@dataclass(frozen=True)
class Axis:
    """From one power of two to another."""

    low: int
    high: int

    @staticmethod
    def covering(ratios: list[float]) -> "Axis":
        logs = [math.log2(ratio) for ratio in ratios]
        return Axis(math.floor(min([0, *logs])), math.ceil(max([1, *logs])))

    def x(self, ratio: float) -> float:
        share = (math.log2(ratio) - self.low) / (self.high - self.low)
        return LEFT + share * (WIDTH - LEFT - RIGHT)


def rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def label(x: float, y: float, text: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-size="{size}"'
    return f'<text {place} fill="#222">{escape(text)}</text>'


def document(shapes: list[str], height: int) -> str:
    frame = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif">'
    return "\n".join([opening, *shapes, "</svg>\n"])


def heading(plugins: list[str]) -> list[str]:
    shapes = [label(12, 20, "Time over the reference gradient's (log scale, less is better)")]
    for index, name in enumerate(plugins):
        x = WIDTH - 80 * (len(plugins) - index)
        shapes += [rectangle(x, 11, BAR, BAR, COLOURS[name]), label(x + 15, 20, name.capitalize())]
    return shapes


def grid(axis: Axis, height: int) -> list[str]:
    shapes = []
    for power in range(axis.low, axis.high + 1):
        x, colour = axis.x(2.0**power), "#ddd" if power else "#555"
        shapes.append(rectangle(x - 0.5, TOP - 6, 1, height - TOP - BOTTOM + 6, colour))
        shapes.append(label(x, TOP - 11, f"{2.0**power:g}", "middle"))
    return shapes


def bar(axis: Axis, y: int, ratio: float | None, colour: str) -> list[str]:
    """A bar starts at 1, so a gradient that beats its reference points left."""
    if ratio is None:
        return [label(axis.x(1) + 4, y + BAR - 1, "failed", size=10)]
    start, end = sorted([axis.x(1), axis.x(ratio)])
    value = label(end + 4, y + BAR - 1, f"{ratio:.2f}", size=10)
    return [rectangle(start, y, end - start, BAR - 1, colour), value]


def draw(rows: list[Row]) -> str:
    plugins = rows[0].plugins
    groups = {
        row.workload.name: [row.time_ratio(name, "reference") for name in plugins]
        for row in rows
        if not row.workload.is_variant
    }
    means = [mean_ratio([each[i] for each in groups.values()]) for i in range(len(plugins))]
    groups["geometric mean"] = means
    axis = Axis.covering([ratio for ratios in groups.values() for ratio in ratios if ratio])
    pitch = BAR * len(plugins) + GAP
    height = TOP + pitch * len(groups) + BOTTOM
    shapes = [rectangle(0, 0, WIDTH, height, "#fff"), *heading(plugins), *grid(axis, height)]
    for index, (name, ratios) in enumerate(groups.items()):
        y = TOP + pitch * index
        shapes.append(label(LEFT - 10, y + (pitch - GAP) // 2 + 4, name, "end"))
        for slot, ratio in enumerate(ratios):
            shapes += bar(axis, y + BAR * slot, ratio, COLOURS[plugins[slot]])
    return document(shapes, height)


def plot(title: str, ticks: list[str], curves: dict[str, list[float]]) -> str:
    """Each curve has a value for each tick."""
    height, left, right, floor = 300, 50, 130, 260
    most = math.ceil(max(value for curve in curves.values() for value in curve))

    def x(index: int) -> float:
        return left + index * (WIDTH - left - right) / (len(ticks) - 1)

    def y(value: float) -> int:
        return round(floor - value / most * (floor - TOP))

    shapes = [rectangle(0, 0, WIDTH, height, "#fff"), label(12, 20, title)]
    for level in range(0, most + 1, math.ceil(most / 10)):
        shapes.append(rectangle(left, y(level), WIDTH - left - right, 1, "#ddd"))
        shapes.append(label(left - 8, y(level) + 4, str(level), "end"))
    shapes += [label(x(index), floor + 20, tick, "middle") for index, tick in enumerate(ticks)]
    for slot, ((name, values), colour) in enumerate(
        zip(curves.items(), COLOURS.values(), strict=False)
    ):
        points = " ".join(f"{x(index):.1f},{y(value)}" for index, value in enumerate(values))
        shapes.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        shapes.append(rectangle(WIDTH - right + 16, TOP + 20 * slot, BAR, BAR, colour))
        shapes.append(label(WIDTH - right + 32, TOP + 20 * slot + BAR, name))
    return document(shapes, height)
