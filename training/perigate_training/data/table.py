"""Reads an index.csv, and says in which line and cell a mistake is."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perigate.core.arrays import Floats
from perigate.core.errors import SetupError


@dataclass(frozen=True)
class Row:
    index: Path
    line: int
    cells: dict[str, str]
    decimal: str  # spreadsheets separate cells with semicolons where a comma is the decimal sign

    def mistake(self, text: str) -> SetupError:
        return SetupError(f"{self.index}, line {self.line}: {text}")

    def text(self, column: str) -> str:
        """Empty if there is no such column."""
        return self.cells.get(column, "")

    def choice(self, column: str, allowed: Sequence[str]) -> str:
        if (value := self.text(column).lower()) not in allowed:
            raise self.mistake(f"{column} is '{self.text(column)}', and not one of: {', '.join(filter(None, allowed))}")
        return value

    def path(self, column: str) -> Path:
        path = self.index.parent / self.text(column).replace("\\", "/")
        if not path.is_file():
            raise self.mistake(f"{column} is '{self.text(column)}', and there is no such file")
        return path

    def numbers(self, columns: Sequence[str]) -> Floats:
        return np.array([self._number(column) for column in columns])

    def _number(self, column: str) -> float:
        try:
            if math.isfinite(number := float(self.text(column).replace(self.decimal, "."))):
                return number
        except ValueError:
            pass
        raise self.mistake(f"{column} is '{self.text(column)}', and not a number such as 112.5")

    @property
    def split(self) -> str:
        """Empty only if the index has no such column."""
        return self.choice("split", ("train", "tune", "test")) if "split" in self.cells else ""

    @property
    def person(self) -> str:
        if "person" in self.cells and not self.cells["person"]:
            raise self.mistake("person is empty")
        return self.text("person")


def read_table(index: Path, required: Sequence[str]) -> list[Row]:
    try:
        with index.open(newline="", encoding="utf-8-sig") as file:
            delimiter = max(",;\t", key=next(filter(str.strip, file), "").count)
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            lines = [
                (reader.line_num, [cell.strip() for cell in cells]) for cells in reader if any(map(str.strip, cells))
            ]
    except (UnicodeDecodeError, csv.Error) as error:
        raise SetupError(f"{index}: not CSV in UTF-8; save it as 'CSV UTF-8'") from error
    names = [name.lower().replace(" ", "_") for name in lines[0][1]] if lines else []
    if missing := [name for name in required if name not in names]:
        raise SetupError(f"{index}: the first line must name the columns, and it lacks '{missing[0]}'")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise SetupError(f"{index}: two columns are named '{repeated[0]}'")
    rows = []
    for line, cells in lines[1:]:
        rows.append(
            row := Row(
                index, line, dict(zip(names, cells + [""] * len(names), strict=False)), "," if delimiter == ";" else "."
            )
        )
        if any(cells[len(names) :]):
            raise row.mistake("more cells than columns; write decimals with a point")
    return rows
