"""Draws groups of horizontal bars as SVG."""
from dataclasses import dataclass
from html import escape

LABELS = {"weft": "Weft", "weft-tcp": "Weft over TCP", "moosefs": "MooseFS",
          "glusterfs": "GlusterFS"}
COLOURS = {"weft": "#1f6fd0", "weft-tcp": "#7fb0ea", "moosefs": "#d98a1c", "glusterfs": "#7b8794"}
OTHER_COLOUR = "#b3a0cf"

COLUMN_WIDTH = 450
BAR_LEFT = 88
BAR_WIDTH = 290
LINE_HEIGHT = 14
TOP = 58


@dataclass(frozen=True)
class Group:
    """Bars on a scale of their own, under a title, with a note to its right."""

    title: str
    note: str
    bars: dict[str, float]

    @property
    def height(self) -> int:
        return LINE_HEIGHT * (len(self.bars) + 2)


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _draw_group(group: Group, x: int, y: int) -> list[str]:
    parts = [_text(x, y + 10, group.title, 'font-size="12" font-weight="bold"'),
             _text(x + COLUMN_WIDTH - 30, y + 10, group.note,
                   f'font-size="12" font-weight="bold" text-anchor="end" fill="{COLOURS["weft"]}"')]
    for series, value in group.bars.items():
        y += LINE_HEIGHT
        width = max(1, BAR_WIDTH * value / max(group.bars.values()))
        colour = COLOURS.get(series, OTHER_COLOUR if "weft" in group.bars else COLOURS["weft"])
        parts += [_text(x, y + 11, LABELS.get(series, series)),
                  f'<rect x="{x + BAR_LEFT}" y="{y + 2}" width="{width:.1f}" height="11" '
                  f'fill="{colour}"/>',
                  _text(x + BAR_LEFT + width + 4, y + 11, f"{value:,.0f}")]
    return parts


def draw(title: str, subtitle: str, groups: list[Group]) -> str:
    """The groups run down the left column, and then the right."""
    parts = [_text(20, 26, title, 'font-size="16" font-weight="bold"'), _text(20, 43, subtitle)]
    half = (len(groups) + 1) // 2
    bottom = TOP
    for index, column in enumerate((groups[:half], groups[half:])):
        y = TOP
        for group in column:
            parts += _draw_group(group, 20 + index * COLUMN_WIDTH, y)
            y += group.height
        bottom = max(bottom, y)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * COLUMN_WIDTH + 10} {bottom}" '
        f'width="{2 * COLUMN_WIDTH + 10}" font-family="sans-serif" font-size="11" fill="#1f2933">',
        f"<title>{escape(title)}</title>", '<rect width="100%" height="100%" fill="white"/>',
        *parts, "</svg>\n"])
