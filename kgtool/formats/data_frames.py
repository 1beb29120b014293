"""A pandas or Polars data frame as the table that it would be in a file."""

import hashlib
import io
from typing import Any

from kgtool.formats.input_file import InputFile, input_file
from kgtool.formats.table_writer import Cell, write_delimited
from kgtool.formats.term_columns import column_name, join_values


def frame_file(frame: Any) -> InputFile:
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(allow_duplicates=True)  # A named index holds data, such as ids.
    header = [str(name) for name in frame.columns]
    if hasattr(frame, "iter_rows"):
        rows = frame.iter_rows()
    else:
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    if len(header) == 1 and not column_name(header[0]):
        header = ["term"]
    elif header == [str(number) for number in range(len(header))]:
        header = []
    text = io.StringIO()
    write_delimited(text, header, ([_cell(value) for value in row] for row in rows))
    data = text.getvalue().encode(errors="replace")
    # A job stores its vocabulary under the file's name, which two frames must not share.
    file = input_file(f"data-frame-{hashlib.sha256(data).hexdigest()[:8]}.csv", None, None)
    file.data = data
    return file


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        # One missing value turns a column of whole numbers into floats.
        return None if value != value else int(value) if value.is_integer() else value
    if isinstance(value, list | tuple | set) or type(value).__name__ == "ndarray":
        return join_values(sorted(map(str, value)))
    return None if value is None else str(value)
