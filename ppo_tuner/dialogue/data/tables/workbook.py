"""Reads one sheet of an Excel workbook as lines of text."""

import contextlib
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from ppo_tuner.dialogue.values import as_text, folded
from ppo_tuner.storage.tables import Line

_MOST_UNPACKED_MIB = 512
# openpyxl's streaming reader tells neither of these, and its other one builds every merged cell.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged workbook raises all kinds
        raise ValueError(f"it is no workbook that can be read ({error}). Save it again") from None


def _text(cell: Any) -> str:
    """A postcode or phone number may be a number, whose format supplies its leading zeros."""
    text = as_text(cell.value) or ""
    is_padded = text.isdigit() and set(cell.number_format or "") == {"0"}
    return text.zfill(len(cell.number_format)) if is_padded else text


class Workbook:
    """The sheet of a given name, or else the first that is visible. Raises ValueError."""

    def __init__(self, raw: bytes, name: str | None) -> None:
        from openpyxl.reader.excel import ExcelReader  # slow to import
        from openpyxl.utils import range_boundaries

        with _reading():
            with zipfile.ZipFile(io.BytesIO(raw)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_MIB << 20:
                    raise ValueError(f"it unpacks to over {_MOST_UNPACKED_MIB} MiB")
            reader: Any = ExcelReader(io.BytesIO(raw), read_only=True, data_only=True)
            reader.read()
            sheets = reader.wb.worksheets
            visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        named = [sheet for sheet in sheets if folded(sheet.title) == folded(name or "")]
        if not (found := named if name else visible):
            titles = ", ".join(sheet.title for sheet in sheets)
            raise ValueError(
                f"it has no {f'sheet {name!r}' if name else 'visible sheet'}. It has {titles}"
            )
        self._sheet = found[0]
        self.others = [sheet.title for sheet in visible if sheet is not self._sheet]
        with _reading():
            parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            markup = reader.archive.read(parts[self._sheet.title])
            ranges: list[Any] = [range_boundaries(ref.decode()) for ref in _MERGED.findall(markup)]
        self._merged = {(top, left - 1): (bottom, right) for left, top, right, bottom in ranges}
        if formula := _UNCALCULATED.search(markup):
            raise ValueError(
                f"the formula in {formula[1].decode()} has no stored value. Open the file in a "
                "spreadsheet program, and save it again"
            )

    def lines(self) -> Iterator[Line]:
        with _reading():
            self._sheet.reset_dimensions()  # some programs state them wrongly
            for line, cells in enumerate(self._sheet.iter_rows(), 1):
                yield line, [_text(cell) for cell in cells]

    def unmerged(self, rows: Iterator[Line]) -> Iterator[Line]:
        """Give each merged cell its range's value. A heading alone in its row stays one cell."""
        carried: dict[int, tuple[int, str]] = {}  # by column: the last line, and the value
        for line, cells in rows:
            is_row = len(cells) - cells.count("") > 1
            for place, cell in enumerate(cells if self._merged else ()):
                if end := self._merged.get((line, place)):
                    columns = range(place, min(end[1], len(cells)) if is_row else place + 1)
                    carried |= dict.fromkeys(columns, (end[0], cell))
            for place, (last, value) in carried.items():
                cells[place] = value if line <= last else cells[place]
            yield line, cells
