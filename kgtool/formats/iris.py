"""IRIs that are not quite valid, and those that a file leaves to us."""

import re
from urllib.parse import quote

from pyoxigraph import NamedNode

from kgtool.errors import KgtoolError

#: Where concepts that have only a label or a local id get their IRIs, without `--base`.
CONCEPT_BASE = "urn:kgtool:concept:"
#: What relative IRIs resolve against without `--base`: never the file's path, which differs between machines.
RELATIVE_BASE = "https://base.invalid/"

_ESCAPABLE = re.compile(r"[ \u00a0|{}^`\\\[\]]|%(?![0-9A-Fa-f]{2})")


def mended_iri(text: str) -> NamedNode:
    """The one safe reading of an IRI with padding or unescaped characters; else `ValueError`.

    Quotes, angle brackets and inner line breaks stay errors: they are what a lost `>` leaves.
    """
    try:
        return NamedNode(text)
    except ValueError:
        return NamedNode(_ESCAPABLE.sub(lambda match: quote(match[0]), text.strip()))


def checked_base(base: str) -> str:
    try:
        return NamedNode(base).value
    except ValueError as error:
        example = "https://example.org/topics/"
        raise KgtoolError(f"The base {base!r} is not an absolute IRI, such as {example}.") from error
