"""Rows as aligned text for a terminal, and as CSV for a spreadsheet."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence

import click

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.cli.common import Invocation, warn
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.services.groups import task_named

_STARTS_A_FORMULA = ("=", "+", "-", "@")

csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")


def refuse_two_formats(invocation: Invocation, as_csv: bool) -> None:
    if as_csv and invocation.json:
        raise click.UsageError("--csv does not go with --json.")


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Writes CSV. All text is quoted, so a spreadsheet that splits at semicolons cannot cut a cell in two."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return [",".join(header), *text.getvalue().split("\n")[:-1]]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Pads each column to its widest cell."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    padded = (
        [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in rows
    )
    return ["  ".join(cells).rstrip() for cells in padded]


def _as_text(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_formula or cell.startswith(("\t", "\r", "\n")) else cell


def warn_if_unknown(board: Blackboard, task: str) -> None:
    """Explains an empty list for a mistyped name. It is no error, since a removed task keeps its history."""
    try:
        task_named(board, task)
    except NotFound as unknown:
        warn(f"In the checklist {unknown}")
