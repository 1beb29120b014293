"""What disks, copies and people do to files."""

from contextlib import contextmanager


def _flipped(content):
    at = len(content) // 2
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


DAMAGES = {
    "missing": lambda _: None,
    "empty": lambda _: b"",
    "cut": lambda content: content[: len(content) * 2 // 3],
    "flipped": _flipped,
}


@contextmanager
def damaged(path, damage):
    """The file is replaced, since it may be a hard link, and is put back afterwards."""
    content = path.read_bytes()
    path.unlink()
    if (changed := damage(content)) is not None:
        path.write_bytes(changed)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        path.write_bytes(content)
