"""Today's figures beside the last release's."""

import statistics
from collections.abc import Iterator

from .plan import RELEASE, TODAY, split
from .results import Figures, Results
from .tables import HEADINGS, number, table

MOST_RATIO = 1.05
JUDGED = ("rate", "first_lock_ms", "client_percent", "bytes_each")


def costs(figure: str, released: list[Figures], today: list[Figures]) -> list[float]:
    """For each round, what today's code cost, as a multiple of what the release did in the turn beside it."""
    pairs = [(old[figure], new[figure]) for old, new in zip(released, today, strict=True)]
    return [old / new if figure == "rate" else new / old for old, new in pairs if old > 0 and new > 0]


def _lines(results: Results) -> Iterator[list[str]]:
    for row, rounds in results.rows.items():
        for library in dict.fromkeys(split(label)[0] for label in rounds):
            old, new = f"{library}@{RELEASE}", f"{library}@{TODAY}"
            for figure in JUDGED:
                if figure in rounds[old][0] and (ratios := costs(figure, rounds[old], rounds[new])):
                    ratio = statistics.median(ratios)
                    quartiles = statistics.quantiles(ratios, method="inclusive") if len(ratios) > 1 else []
                    yield [
                        row,
                        library,
                        HEADINGS[figure],
                        "**slower**" if ratio > MOST_RATIO else "",
                        *(number(results.median(row, label, figure)) for label in (old, new)),
                        f"{ratio:.3f}",
                        " to ".join(f"{quartile:.2f}" for quartile in quartiles[::2]),
                    ]


def report(results: Results) -> str:
    """A table of each row's ratio, and how many are marked."""
    lines = list(_lines(results))
    headings = ["Row", "Use", "Figure", "Verdict", RELEASE, "Today", "Cost ratio", "Quartiles"]
    slower = sum(bool(line[3]) for line in lines)
    return f"{table(headings, lines, 4)}\n\n{slower} of {len(lines)} cost over {MOST_RATIO - 1:.0%} more than in {RELEASE}."
