"""Workbooks: xlsx, xlsm, xlsb, xls and ods. A sheet is held in memory while it is read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fdt.data.cells import Cells, array_of, spell
from fdt.data.options import ReadOptions
from fdt.data.raw import Chunk, RawRows, Replay, listed, rows_per_chunk
from fdt.data.readers.files import File
from fdt.data.readers.grid import SAMPLED_ROWS, body_of, find_table
from fdt.errors import FdtError


def read(file: File, options: ReadOptions) -> RawRows:
    try:
        # From an open file, so that the format is told by content and not by suffix.
        with (
            file.path.open("rb") as content,
            CalamineWorkbook.from_filelike(content) as workbook,
        ):
            sheet, sheet_notes = _chosen_sheet(workbook, options.sheet, file.origin)
    except CalamineError as error:
        raise FdtError(
            f"Cannot read {file.origin} as a workbook ({error}). Save it again, with no password."
        ) from error
    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
    with suppress(MergedCellsNotSupported):  # as in OpenDocument
        _fill_merged_cells(rows, sheet)
    opening = [["" if cell is None else spell(cell) for cell in row] for row in rows[:SAMPLED_ROWS]]
    if not any(cell.strip() for row in opening for cell in row):
        raise FdtError(
            f"Sheet {sheet.name!r} of {file.origin} is empty. Name another with --sheet."
        )
    first_row = 1 + (sheet.start or (0, 0))[0]

    def table_rows(known: Sequence[str]) -> RawRows:
        table = find_table(opening, options.header, known)
        notes = sheet_notes + table.notes(file.origin)
        body = rows[table.body :]
        return RawRows(
            origin=file.origin,
            columns=table.columns,
            chunks=Replay(
                lambda: body_of(_chunks(body, first_row + table.body), table, notes, file.origin)
            ),
            options=options,
            notes=notes,
            has_header=table.headings is not None,
            has_spacers=True,
            reopen=table_rows,
        )

    return table_rows(())


def _chosen_sheet(
    workbook: CalamineWorkbook, wanted: str | int | None, origin: str
) -> tuple[CalamineSheet, list[str]]:
    """The sheet that the user named, or else the first that has room for a table."""
    names = workbook.sheet_names
    open_sheet = partial(_open_sheet, workbook)
    if wanted is not None:
        by_key = {str(position): name for position, name in enumerate(names, 1)}
        by_key |= {name.casefold(): name for name in names}
        if str(wanted).casefold() not in by_key:
            raise FdtError(f"{origin} has no sheet {wanted!r}. Name one of {listed(names)}.")
        return open_sheet(by_key[str(wanted).casefold()]), []
    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    tables = (s for s in map(open_sheet, visible) if min(s.width, s.height) > 1)
    sheet = next(tables, None) or open_sheet((visible or names)[0])
    others = [name for name in visible if name != sheet.name]
    note = f"Read sheet {sheet.name!r} of {origin}; --sheet picks another: {listed(others)}."
    return sheet, [note] if others else []


def _open_sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _fill_merged_cells(rows: list[list[Any]], sheet: CalamineSheet) -> None:
    """A cell that is merged down a column shows its value in each row, but stores it once."""
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]


def _chunks(rows: Sequence[Sequence[Any]], first_row: int) -> Iterator[Chunk]:
    step = rows_per_chunk(len(rows[0])) if rows else 1
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        records = first_row + start + np.arange(len(part))
        yield Chunk(list(map(_cells, zip(*part, strict=True))), records)


def _cells(column: Sequence[Any]) -> Cells:
    had_numbers = not {int, float}.isdisjoint(map(type, column))
    return Cells(array_of(column), verbatim=False, had_numbers=had_numbers)
