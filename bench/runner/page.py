"""Writes saved results into the manual: `python -m runner.page RESULTS PAGE`."""

import sys
from pathlib import Path

from . import chart, tables
from .plan import WORKLOADS
from .results import Results

START, END = "<!-- figures: written by `make bench-docs` -->", "<!-- end of figures -->"


def sections(results: Results, chart_file: str) -> list[str]:
    """The paragraphs that stand between the two marks."""
    parts = [
        f"![Rates of onelock, its peers and the floor on a single server]({chart_file})",
        tables.table(["Setting", "Value"], [list(item) for item in results.setting.items()], 2),
        "## Targets",
        tables.targets(results),
        "## Where a peer wins",
        tables.losses(results),
        "## Figures",
    ]
    for workload, title in WORKLOADS.items():
        if rows := [row for row in results.rows if row.startswith(f"{workload}/")]:
            parts += [f"### {title}", tables.figures(results, rows)]
    return parts


def main(saved: Path, page: Path) -> None:
    """Replaces the figures of `page`, and the chart beside it."""
    if not saved.exists():
        sys.exit(f"There is no {saved}. Run the whole of `make bench` first.")
    results, picture = Results.load(saved), page.with_suffix(".svg")
    before, rest = page.read_text().split(START)
    page.write_text("\n\n".join([before + START, *sections(results, picture.name), rest[rest.index(END) :]]))
    picture.write_text(chart.draw(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
