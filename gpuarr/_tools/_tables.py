"""Quantities and tables as text, for a terminal and for a notebook."""

from collections.abc import Sequence

Row = Sequence[str]


def _scaled(value: float, units: Sequence[str]) -> str:
    for unit in units:
        if value < 999.5 or unit == units[-1]:
            break
        value /= 1000
    return f"{value:.3g} {unit}" if value < 999.5 else f"{value:.0f} {unit}"


def bytes_text(nbytes: int) -> str:
    return _scaled(nbytes, ("B", "kB", "MB", "GB", "TB", "PB"))


def seconds_text(seconds: float) -> str:
    return _scaled(seconds * 1e9, ("ns", "us", "ms", "s"))


def text_table(rows: Sequence[Row], sides: str) -> str:
    """`sides` has "<" or ">" for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in rows)


def html_table(rows: Sequence[Row], sides: str) -> str:
    """The first row is the heading."""
    # Its import would slow `import gpuarr`.
    from html import escape

    def line(row: Row, tag: str) -> str:
        cells = (
            f'<{tag} style="text-align:{"left" if side == "<" else "right"}">{escape(cell)}</{tag}>'
            for cell, side in zip(row, sides, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead>\n<tbody>{body}</tbody></table>"
