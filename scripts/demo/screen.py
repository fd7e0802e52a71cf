"""Neovim's screen, followed through its UI events, and frames of it as an animated SVG."""

from dataclasses import dataclass, field
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

COLUMNS, ROWS = 78, 14
_CELL_WIDTH, _CELL_HEIGHT, _MARGIN = 9, 20, 14
_TEXT, _BACKGROUND = "#e0e2ea", "#14161b"


class Frame(NamedTuple):
    # Each as SVG.
    lines: tuple[str, ...]
    cursor: tuple[int, int]
    caption: str
    key: str
    seconds: float


@dataclass
class Screen:
    cells: list[list[tuple[str, int]]] = field(
        default_factory=lambda: [[(" ", 0)] * COLUMNS for _ in range(ROWS)]
    )
    styles: dict[int, dict[str, Any]] = field(default_factory=lambda: {0: {}})
    cursor: tuple[int, int] = (0, 0)

    def apply(self, name: str, arguments: list[Any]) -> None:
        match name, arguments:
            case "hl_attr_define", [number, style, *_]:
                self.styles[number] = style
            case "grid_cursor_goto", [_, row, column]:
                self.cursor = row, column
            case "grid_clear", _:
                self.cells = Screen().cells
            case "grid_line", [_, row, column, cells, *_]:
                style = 0
                for text, *rest in cells:
                    style, count = rest[0] if rest else style, rest[1] if rest[1:] else 1
                    self.cells[row][column : column + count] = [(text, style)] * count
                    column += count

    def frame(self, caption: str, key: str, seconds: float) -> Frame:
        return Frame(tuple(map(self._line, self.cells)), self.cursor, caption, key, seconds)

    def _line(self, cells: list[tuple[str, int]]) -> str:
        parts, column = [], 0
        for number, run in groupby(cells, lambda cell: cell[1]):
            text, style = "".join(each for each, _ in run), self.styles[number]
            x, width = column * _CELL_WIDTH, len(text) * _CELL_WIDTH
            if "background" in style:
                size = f'width="{width}" height="{_CELL_HEIGHT}"'
                parts.append(f'<rect x="{x}" {size} fill="#{style["background"]:06x}"/>')
            if shown := text.strip():
                x += (len(text) - len(text.lstrip())) * _CELL_WIDTH
                look = f' fill="#{style["foreground"]:06x}"' if "foreground" in style else ""
                look += ' font-style="italic"' * style.get("italic", False)
                look += ' text-decoration="line-through"' * style.get("strikethrough", False)
                place = f'x="{x}" y="15" textLength="{len(shown) * _CELL_WIDTH}"'
                parts.append(f"<text {place}{look}>{escape(shown)}</text>")
            column += len(text)
        return "".join(parts)


def animation(frames: list[Frame]) -> str:
    """The frames stand in a column, which moves up a step at a time."""
    width, height = COLUMNS * _CELL_WIDTH + 2 * _MARGIN, (ROWS + 1) * _CELL_HEIGHT + 2 * _MARGIN
    different = dict.fromkeys(line for frame in frames for line in frame.lines if line)
    numbers = {line: number for number, line in enumerate(different)}
    total, elapsed, steps, drawn = sum(each.seconds for each in frames), 0.0, [], []
    for at, frame in enumerate(frames):
        steps.append(f"{100 * elapsed / total:.2f}%{{transform:translateY({-at * height}px)}}")
        elapsed += frame.seconds
        place = f"translate({_MARGIN} {at * height + _MARGIN})"
        drawn.append(f'<g transform="{place}">{_drawn(frame, numbers)}</g>')
    steps.append(f"100%{{transform:translateY({-(len(frames) - 1) * height}px)}}")
    lines = "\n".join(f'<g id="l{number}">{line}</g>' for line, number in numbers.items())
    body = "\n".join(drawn)
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" \
viewBox="0 0 {width} {height}" fill="{_TEXT}" font-size="15" \
font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<style>text{{white-space:pre}}#frames{{animation:play {total:.2f}s step-end infinite}}\
@keyframes play{{{"".join(steps)}}}</style>
<defs>{lines}</defs>
<rect width="{width}" height="{height}" rx="10" fill="{_BACKGROUND}"/>
<g id="frames">{body}</g>
</svg>
"""


def _drawn(frame: Frame, numbers: dict[str, int]) -> str:
    row, column = frame.cursor
    used = (
        f'<use href="#l{numbers[line]}" y="{(at + 1) * _CELL_HEIGHT + 6}"/>'
        for at, line in enumerate(frame.lines)
        if line
    )
    place = f'x="{column * _CELL_WIDTH}" y="{(row + 1) * _CELL_HEIGHT + 6}"'
    corner = f'x="{COLUMNS * _CELL_WIDTH}" y="14" text-anchor="end"'
    key = f'<text {corner} fill="#fce094">{frame.key}</text>'
    return (
        f'<text y="14" fill="#c3b8ff" font-weight="bold">{escape(frame.caption)}</text>'
        f'{key * bool(frame.key)}{"".join(used)}<rect {place} width="2" height="{_CELL_HEIGHT}"/>'
    )
