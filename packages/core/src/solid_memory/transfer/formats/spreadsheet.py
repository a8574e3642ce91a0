"""The CSV and TSV formats, for spreadsheets.

An export escapes every cell that could run as a formula, and an import removes those escapes.
"""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO

from solid_memory.errors import InvalidInputError
from solid_memory.plugins.formats import Contents, Entry, Invalid, LeftOut, Source
from solid_memory.plugins.hookspecs import Format
from solid_memory.transfer.formats.lines import RECORD_CHARACTERS, numbered_lines
from solid_memory.transfer.formats.plain import COLUMNS, as_row, field_name, plain_entries

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20
# A spreadsheet that expects another separator starts a new cell there, even within quotes.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"""(?='*+[ "]*+[-=+@＝＋－＠])"""
_UNESCAPED, _ESCAPED = re.compile(_CELL_START + _FORMULA), re.compile(_CELL_START + "'" + _FORMULA)


def _write(contents: Contents, file: BinaryIO) -> None:
    file.write(codecs.BOM_UTF8)  # Without it, Excel does not read UTF-8.
    writer = csv.DictWriter(codecs.getwriter("utf-8")(file), COLUMNS)
    writer.writeheader()
    for memory in contents.memories():
        writer.writerow({name: _UNESCAPED.sub("'", cell) for name, cell in as_row(memory).items()})


def _find_header(lines: Iterable[str]) -> tuple[int, str, int] | None:
    """Return the header's line number, separator and count of known fields, or None.

    The header is the first line to name a text and another field, or else the first to name a text.
    """
    best = None
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        for separator in _SEPARATORS:
            names = {field_name(cell.strip().strip('"')) for cell in line[:4096].split(separator)}
            if "text" in names and (best is None or len(names - {None}) > best[2]):
                best = number, separator, len(names - {None})
        if best and best[2] > 1:
            break
    return best


def _read(source: Source) -> Iterator[Entry]:
    if not any(line.strip() for _, line in numbered_lines(source)):
        return
    found = _find_header(line for _, line in numbered_lines(source))
    if found is None:
        raise InvalidInputError('no column is headed "text", "memory", "content", "fact" or "note"')
    start, separator, _ = found
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_CHARACTERS))
    lines = numbered_lines(source, newline="")
    for number, title in islice(lines, start - 1):
        if title.strip(_SEPARATORS + '" \r\n') and not title.lower().startswith("sep="):
            yield Entry(number, LeftOut("lines above the header"))
    rows = csv.reader((line for _, line in lines), delimiter=separator, strict=True)
    number = start
    try:
        headings = [cell.strip().strip('"') for cell in next(rows)]
        names = [name for name in map(field_name, headings) if name]
        if len(set(names)) < len(names):
            raise InvalidInputError(f"line {start}: two columns stand for one field; rename one")
        number = start + rows.line_num
        for row in rows:
            if "".join(row).strip() and [cell.strip() for cell in row] != headings:
                yield from _entries(number, headings, row, source)
            number = start + rows.line_num
    except csv.Error:
        raise InvalidInputError(
            f"line {number}: a quote is left open, or one inside a cell is not doubled"
        ) from None


def _entries(line: int, headings: list[str], row: list[str], source: Source) -> Iterator[Entry]:
    if "".join(row[len(headings) :]).strip():
        yield Entry(line, Invalid("it has more cells than the header; put its text in quotes"))
    elif any(map(field_name, headings[len(row) :])):
        # The missing cell may be the one that names the user.
        yield Entry(line, Invalid("it has fewer cells than the header"))
    else:
        cells = zip(headings, row, strict=False)
        given = {heading: _ESCAPED.sub("", cell) for heading, cell in cells if cell}
        yield from plain_entries(line, given, source)


def _recognises(head: str) -> bool:
    found = _find_header(head.splitlines())
    return found is not None and found[0] == 1 and found[2] > 1


CSV = Format((".csv",), _read, _write, _recognises)
TSV = Format((".tsv",), _read)
