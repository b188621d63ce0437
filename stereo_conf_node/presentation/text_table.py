"""Tables of figures, for the terminal."""

import math
from typing import Any, Dict, List, Mapping

Table = Mapping[str, Mapping[str, Any]]  # row -> column -> value


def cells(table: Table) -> List[List[str]]:
    """The header and the rows, as text."""
    columns: Dict[str, None] = {column: None for row in table.values() for column in row}
    rows = [[name, *(_text(row.get(c)) for c in columns)] for name, row in table.items()]
    return [["", *columns], *rows]


def as_text(table: Table) -> str:
    # Names come from users' files, and must not steer the terminal.
    rows = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in cells(table)]
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, figures, widths)]) for name, *figures in rows
    )


def _text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.4f}" if abs(value) < 1 else f"{value:.2f}"
