"""The files that come with a form. They are kept only while their job runs."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from starlette.datastructures import UploadFile

from kgtool.errors import KgtoolError
from kgtool.forms import Form
from kgtool.store.scratch import writing_temporary_files
from kgtool.web.messages import for_page

UPLOAD_BYTES = 2**30
MOST_FILES = 1000
# On Windows, `D:name` would even be on another drive.
_FORBIDDEN = '\0<>:"|?*' if os.name == "nt" else "\0"


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, files: Sequence[UploadFile]) -> list[Path]:
        """Side by side and under their own names, by which formats are told and files belong together."""
        folder, paths = self._new_folder(), []
        for file in files:
            name = re.split(r"[/\\]", file.filename or "")[-1]
            if not name.strip(".") or set(name) & set(_FORBIDDEN) or len(name.encode()) > 255:
                raise KgtoolError(f"{name!r} cannot be a file's name. Rename the file.")
            if (path := folder / name).exists():
                raise KgtoolError(f"Two of the files are named {name}. Rename one.")
            with writing_temporary_files(), path.open("xb") as kept:
                shutil.copyfileobj(file.file, kept)
            paths.append(path)
        return paths

    def keep_text(self, name: str, text: str) -> Path:
        (path := self._new_folder() / name).write_bytes(text.encode())
        return path

    def worded(self, form: Form, message: str) -> str:
        """A message names files and options as their sender knows them."""
        separator = re.escape(os.sep)
        folder = rf"{re.escape(str(self.folder))}{separator}(sent-\w+{separator})?"
        return for_page(re.sub(folder, "", message), form)

    def _new_folder(self) -> Path:
        return Path(mkdtemp(prefix="sent-", dir=self.folder))
