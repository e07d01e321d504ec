"""The table that `flops` prints. Programs import it from here."""

from __future__ import annotations

from collections.abc import Sequence


class Table:
    """Rows of centred cells in a frame."""

    def __init__(self, table_heads: Sequence[str]) -> None:
        self.table_heads = table_heads
        self.table_len = [len(heading) for heading in table_heads]
        self.data: list[Sequence[object]] = []

    def add_row(self, row_str: Sequence[object]) -> None:
        """Add a row, with a cell for each heading."""
        self.table_len = [max(width, len(str(cell))) for width, cell in zip(self.table_len, row_str, strict=True)]
        self.data.append(row_str)

    def print_row(self, row: Sequence[object]) -> None:
        """Print one row."""
        print(
            "|", *(f"{str(cell).center(width + 2)}|" for cell, width in zip(row, self.table_len, strict=True)), sep=""
        )

    def print_shelf(self) -> None:
        """Print a rule."""
        print("+", *(f"{'-' * (width + 2)}+" for width in self.table_len), sep="")

    def print_table(self) -> None:
        """Print the headings and every row."""
        for rows in [self.table_heads], self.data:
            self.print_shelf()
            for row in rows:
                self.print_row(row)
        self.print_shelf()
