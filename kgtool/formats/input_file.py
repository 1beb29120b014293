"""A file together with what its user has stated about it."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    _SystemPath = Path
else:
    _SystemPath = type(Path())  # Before Python 3.12, only this class can be extended.


class InputFile(_SystemPath):
    """It goes wherever a path does, so the readers in between need no options of their own."""

    #: The name of its row in the table of formats.
    format: str | None = None
    encoding: str | None = None
    #: The bytes of a table that was given in memory, and is on no disk.
    data: bytes | None = None

    def exists(self, **options: bool) -> bool:
        return self.data is not None or super().exists(**options)

    def is_file(self, **options: bool) -> bool:
        return self.data is not None or super().is_file(**options)


def input_file(path: object, format_name: str | None, encoding: str | None) -> InputFile:
    file = InputFile(path)  # type: ignore[arg-type]
    file.format, file.encoding, file.data = format_name, encoding, data_of(path)
    return file


def as_path(path: object) -> Path:
    """In place of `Path(path)`, which forgets what was stated."""
    return path if isinstance(path, Path) else Path(path)  # type: ignore[arg-type]


def stated_format(path: object) -> str | None:
    return path.format if isinstance(path, InputFile) else None


def stated_encoding(path: object) -> str | None:
    return path.encoding if isinstance(path, InputFile) else None


def data_of(path: object) -> bytes | None:
    return path.data if isinstance(path, InputFile) else None
