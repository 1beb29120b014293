"""The library's messages for a page, which has fields and no command line."""

import re

from kgtool.forms import Form

_OPTION = re.compile(r"(?<![\w'-])--([a-z][a-z-]+)")
_COMMAND_LINE = re.compile(rf"{_OPTION.pattern}|`(kgtool|load|subjects) ")
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z`-])|\n(?=--)")


def for_page(message: str, form: Form | None = None) -> str:
    """An option becomes its field's label. Advice on other options or commands goes, and the cause stays."""
    labels = {each.name.replace("_", "-"): f"“{each.label}”" for each in (form.fields if form else ())}
    message = _OPTION.sub(lambda found: labels.get(found[1], found[0]), message)
    if not _COMMAND_LINE.search(message):
        return message
    cause, *advice = _BETWEEN_SENTENCES.split(message)
    usable = (
        ", or ".join(way for way in sentence.rstrip(".").split(", or ") if not _COMMAND_LINE.search(way))
        for sentence in advice
    )
    return " ".join([cause, *(f"{each[0].upper()}{each[1:]}." for each in usable if each)])
