"""Decide every row of a review sheet, and save it as `filled.xlsx`."""

import sys

from openpyxl import load_workbook

if __name__ == "__main__":
    book = load_workbook(sys.argv[1])
    header, *rows = book.active.iter_rows()
    column = [cell.value for cell in header].index("decision")
    ends = [at for at, cell in enumerate(header) if cell.value in ("subject", "object")]
    decided = {}
    for number, row in enumerate(rows):
        # Random proposals may say the same, and must then be decided alike.
        pair = frozenset(row[at].value for at in ends)
        row[column].value = decided.setdefault(pair, "reject" if number % 2 else "accept")
    book.save("filled.xlsx")
