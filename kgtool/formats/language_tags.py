"""The case of language tags, which Oxigraph lowers and export puts back."""

import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pyoxigraph import Literal, RdfFormat

from kgtool.errors import KgtoolError
from kgtool.formats.files import opened_as_utf8

_SUBTAGS = rb"(?:-[A-Za-z0-9]{1,8})"
_TAG = rb"([A-Za-z]{2,8}" + _SUBTAGS + rb"*)"
_IN_TURTLE = re.compile(rb"@(?<=[\"']@)" + _TAG)
_PATTERNS = {
    RdfFormat.RDF_XML.name: re.compile(rb"xml:lang\s*=\s*[\"']" + _TAG),
    # The value of "@language", or a key of a language map.
    RdfFormat.JSON_LD.name: re.compile(
        rb'"(?:@language"\s*:\s*"|(?=[a-z]{2,3}' + _SUBTAGS + rb'+"\s*:))' + _TAG
    ),
}


def valid_tag(text: str) -> str | None:
    """In lower case, and with a hyphen for an underscore."""
    try:
        return Literal("", language=text.strip().replace("_", "-")).language
    except ValueError:
        return None


def checked_tag(tag: str) -> str:
    # BCP 47's grammar allows `german`, but no language has a code of over three letters.
    if len(tag.partition("-")[0]) > 3 or valid_tag(tag) != tag.lower():
        raise KgtoolError(f"{tag!r} is not a language tag. Use one such as en, de or pt-BR.")
    return tag.lower()


@lru_cache(maxsize=1000)
def language_named(text: str, *, marked: bool = False) -> str | None:
    """The tag for `de`, `ger`, `German` or `Deutsch`.

    Nearly any short word is some language's code or name, so only those with a two-letter code count,
    unless the text is `marked` as a language.
    """
    import langcodes

    first, hyphen, rest = text.strip().replace("_", "-").lower().partition("-")
    with suppress(LookupError, ValueError):
        if len(first) == 3 and langcodes.tag_is_valid(first):
            first = min(first, langcodes.standardize_tag(first).lower(), key=len)
        elif len(first) > 3 and len(text) < 40:
            first, hyphen, rest = str(langcodes.find(text)).lower().partition("-")
        if (marked and len(first) <= 3) or (
            len(first) == 2 and langcodes.tag_is_valid(first + hyphen + rest)
        ):
            return Literal("", language=first + hyphen + rest).language
    return None


def customary_case(tag: str) -> str:
    """The spelling that RFC 5646 (2.1.1) recommends.

    >>> customary_case("zh-hans-cn")
    'zh-Hans-CN'
    """
    subtags = tag.lower().split("-")
    for position in range(1, len(subtags)):
        if len(subtags[position - 1]) == 1:
            break
        recase = {2: str.upper, 4: str.capitalize}.get(len(subtags[position]), str.lower)
        subtags[position] = recase(subtags[position])
    return "-".join(subtags)


def unusual_spellings(path: Path, syntax: RdfFormat) -> dict[str, str]:
    """The tags that a file mostly writes in another case than the customary one, keyed in lower case."""
    pattern = _PATTERNS.get(syntax.name, _IN_TURTLE)
    counts: Counter[bytes] = Counter()
    with opened_as_utf8(path) as file:
        while chunk := file.read(2**20):
            counts.update(pattern.findall(chunk + file.readline(2**20)))
    usual = {
        tag.decode().lower(): tag.decode() for tag, _ in sorted(counts.items(), key=lambda each: each[::-1])
    }
    return {tag: written for tag, written in usual.items() if written != customary_case(tag)}
