"""Draws the chart on the page of large arrays' times from that page's tables."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

PAGE = Path(__file__).parent.parent / "docs/reference/performance-large.md"
MARKERS = {"cupy": "o", "torch": "s", "jax.jit": "^", "torch.compile": "D"}


def timings(page: str) -> list[dict[str, str]]:
    """The rows of the benchmark's tables, as cells by their headings."""
    rows = []
    for block in page.split("\n\n"):
        if block.startswith("| Microseconds a call"):
            headings, _, *lines = (
                [cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()
            )
            rows += [dict(zip(headings, cells, strict=True)) for cells in lines]
    return rows


def number(cell: str) -> float:
    return float(cell.replace(",", "") or "nan")


def main() -> None:
    rows = timings(PAGE.read_text(encoding="utf-8"))
    figure = Figure(figsize=(9, 1 + 0.2 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names = [row["Microseconds a call"].replace("`", "") for row in rows]
    for peer, marker in MARKERS.items():
        ratios = [number(row.get(peer, "")) / number(row["gpuarr"]) for row in rows]
        axes.plot(ratios, range(len(rows)), marker, label=peer, markersize=5, alpha=0.8)
    axes.axvline(1, color="black", linewidth=1, label="gpuarr")
    axes.set_yticks(range(len(rows)), names, fontsize=8)
    axes.set(xscale="log", ylim=(len(rows), -1))
    axes.set_xlabel("A peer's time over gpuarr's. Right of the line, gpuarr is faster.")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper right", ncols=len(MARKERS) + 1, frameon=False)
    # Text stays text, and the file changes only with the figures.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpuarr"}):
        figure.savefig(PAGE.with_name("performance.svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
