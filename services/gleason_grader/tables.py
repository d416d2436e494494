"""CSV files as people save them."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from gleason_grader.errors import DataError

MAX_BYTES = 256 * 2**20
MAX_TITLE_LINES = 50
NUMBER = r"\+?\d*[.,]?\d+([eE][-+]?\d+)?"
T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    file: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        """The cell's text; empty if the table has no such column."""
        return self.cells.get(column, "")

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.file}, line {self.line}: {problem}")

    def choice(self, column: str, options: Mapping[str, T]) -> T:
        text = self[column].lower().replace(" ", "")
        if re.fullmatch(NUMBER, text):  # spreadsheets write 3 as 3.0
            text = f"{float(text.replace(',', '.')):g}"
        if text not in options:
            raise self.error(f"{column} is {self[column]!r}; write one of {', '.join(options)}")
        return options[text]

    def path(self, column: str) -> Path:
        """Relative to the table."""
        if not self[column] or "\0" in self[column]:
            raise self.error(f"{column} is empty or not a file name; name a file")
        return self.file.parent / self[column].replace("\\", "/")

    def mpp(self) -> float | None:
        """A comma can only be a decimal one here: no resolution is in the thousands."""
        if not self["mpp"]:
            return None
        if not re.fullmatch(NUMBER, self["mpp"]):
            raise self.error(f"mpp is {self['mpp']!r}; write µm/px as a number, or leave it empty")
        return float(self["mpp"].replace(",", "."))


def read_table(path: Path, *required: str) -> list[Row]:
    """The rows under the first line that holds the required columns, whatever its case and separator."""
    text = read_text(path)
    lines = io.StringIO(text, newline="").readlines()
    try:
        for start, line in enumerate(lines[:MAX_TITLE_LINES]):
            for separator in ",;\t|":
                header = [
                    _name(cell)
                    for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                ]
                if set(required) <= set(header):
                    return _rows(path, lines, start + 1, separator, header)
    except csv.Error as error:
        raise DataError(f"{path} is not valid CSV ({error}); check its quotes") from error
    raise DataError(f"{path} needs a header row with the columns {', '.join(required)}")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB; split it")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8; save it again as UTF-8") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}") from error


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _rows(path: Path, lines: list[str], start: int, separator: str, header: list[str]) -> list[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise DataError(f"{path} has two columns named {min(twice)}; remove one")
    reader, rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True), []
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        row = Row(path, start + reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False)))
        if any(cells[len(header) :]):
            raise row.error("more cells than the header has; quote any that hold the separator")
        if any(cells) and [_name(cell) for cell in cells] != header:
            rows.append(row)
    if not rows:
        raise DataError(f"{path} has no rows under its header")
    return rows
