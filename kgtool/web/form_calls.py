"""What the child process of a form runs. It starts the sooner for importing nothing of the server."""

import shutil
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kgtool.forms import Form
from kgtool.store.catalogue import Entry


def run_job(form: Form, keywords: dict[str, Any]) -> str:
    """The name of the source, run or model that the function made, if it made one."""
    result = resolve_name(form.function)(**keywords)
    entries = [each for each in (result, *vars(result).values()) if isinstance(each, Entry)]
    return entries[0].name if entries else getattr(result, "model", "")


def write_download(form: Form, name: str, output: Path, keywords: dict[str, Any]) -> Path:
    resolve_name(form.function)(name, output=output, **keywords)
    return Path(shutil.make_archive(str(output), "zip", output)) if output.is_dir() else output
