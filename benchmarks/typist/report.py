"""The typist's figures, as a Markdown table and as a chart."""

import math
from dataclasses import dataclass

import numpy as np

from benchmarks.typist.keys import Tally


@dataclass(frozen=True)
class Figure:
    value: float
    text: str


Column = dict[str, Figure]

_WAITS = (
    "Later requests that showed text, p50",
    "From a jump to the first text, p50",
    "All later requests, p50",
    "All later requests, p95",
)
# A wait's ratio is the peer's over ours. These are ours over the peer's.
_AMOUNTS = ("Keys saved", "Characters for each accept", "Resident memory")


def figures(tallies: list[Tally], resident_bytes: int) -> Column:
    later = [request for each in tallies for request in each.requests[1:]]
    shown = [request for each in tallies for request in each.requests if request.is_shown]
    accepts = [size for each in tallies for size in each.accepts]
    waits = (
        _percentile([each.waited_ms for each in later if each.is_shown], 50),
        _percentile([each.first_text_ms for each in tallies], 50),
        _percentile([each.waited_ms for each in later], 50),
        _percentile([each.waited_ms for each in later], 95),
    )
    saved = 1 - sum(each.keys for each in tallies) / sum(each.keys_unaided for each in tallies)
    wrong = _over(sum(each.starts_wrongly for each in shown), len(shown))
    unbalancing = sum(each.unbalances for each in shown)
    return {
        **{name: _figure(ms, "{:,.0f} ms") for name, ms in zip(_WAITS, waits, strict=True)},
        "Keys saved": _figure(saved, "{:.0%}"),
        "Characters for each accept": _figure(_over(sum(accepts), len(accepts)), "{:.1f}"),
        "Suggestions whose first word is wrong": _figure(wrong, "{:.0%}"),
        "Suggestions that unbalance the line": _figure(unbalancing, f"{{}} of {len(shown)}"),
        "Requests": _figure(sum(len(each.requests) for each in tallies), "{}"),
        "Resident memory": _figure(resident_bytes / 2**20, "{:,.0f} MiB"),
    }


def table(columns: dict[str, Column]) -> str:
    """Ours comes first, and then the peer's if there is one."""
    ours, *peers = columns.values()
    rows = [["", *columns, *["Ratio"] * len(peers)]]
    for name in ours:
        ratios = (_ratio(name, ours[name].value, peer[name].value) for peer in peers)
        rows.append([name, *(each[name].text for each in columns.values()), *ratios])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def chart(columns: dict[str, Column]) -> str:
    """The waits, as bars in SVG."""
    longest = np.nanmax([each[name].value for each in columns.values() for name in _WAITS])
    parts, top = [], 10
    for name in _WAITS:
        parts.append(f'<text x="8" y="{top + 14}">{name}</text>')
        for (server, column), colour in zip(columns.items(), ("#2a9d8f", "#999"), strict=False):
            width = np.nan_to_num(340 * column[name].value / longest)
            parts += [
                f'<rect x="260" y="{top}" width="{width:.1f}" height="18" fill="{colour}"/>',
                f'<text x="{266 + width:.1f}" y="{top + 14}">{column[name].text}, {server}</text>',
            ]
            top += 22
        top += 12
    size = f'width="820" height="{top - 6}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
        f'<rect {size} fill="white"/>{"".join(parts)}</svg>\n'
    )


def _ratio(name: str, ours: float, peers: float) -> str:
    if name in _WAITS:
        return _figure(_over(peers, ours), "{:.1f}").text
    return _figure(_over(ours, peers), "{:.2f}").text if name in _AMOUNTS else ""


def _figure(value: float, form: str) -> Figure:
    return Figure(value, "none" if math.isnan(value) else form.format(value))


def _percentile(values: list[float], rank: int) -> float:
    return float(np.percentile(values, rank)) if values else math.nan


def _over(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.nan
