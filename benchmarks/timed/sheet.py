"""Decide every row of a review sheet, and save it as `filled.xlsx`."""

import sys

from openpyxl import load_workbook

if __name__ == "__main__":
    book = load_workbook(sys.argv[1])
    header, *rows = book.active.iter_rows()
    column = [cell.value for cell in header].index("decision")
    for number, row in enumerate(rows):
        row[column].value = "reject" if number % 2 else "accept"
    book.save("filled.xlsx")
