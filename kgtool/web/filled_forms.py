"""From what was sent in a form to the keywords of its function. No value can name a path or an address."""

from typing import Any

from anyio import to_thread
from fastapi import Request
from starlette.datastructures import FormData, UploadFile

from kgtool.errors import KgtoolError
from kgtool.formats.language_tags import checked_tag
from kgtool.forms import Field, Form
from kgtool.store.catalogue import check_name
from kgtool.web.service import Service
from kgtool.web.uploads import MOST_FILES, Uploads

_TYPED_BYTES = 2**23


async def keywords_of(form: Form, request: Request, service: Service, uploads: Uploads) -> dict[str, Any]:
    keywords = {**form.fixed, "store": str(service.folder.path.absolute())}
    async with request.form(max_files=MOST_FILES, max_part_size=_TYPED_BYTES) as sent:
        for field in form.fields:
            value = await to_thread.run_sync(_value, field, sent, service, uploads)
            if value is not None:
                keywords[field.name] = value
            elif field.required:
                raise KgtoolError(f"“{field.label}” is needed.")
        if form.asks_llm and service.llm and sent.get("llm"):
            keywords["llm"] = service.llm
    return keywords


def _value(field: Field, sent: FormData, service: Service, uploads: Uploads) -> object:
    values = sent.getlist(field.name)
    files = [each for each in values if isinstance(each, UploadFile) and each.filename]
    text = next((each for each in values if isinstance(each, str) and each.strip()), "")
    if files and field.kind in ("file", "files", "lines"):
        if text or (len(files) > 1 and field.kind != "files"):
            raise KgtoolError(f"“{field.label}” was given in two ways. Keep one.")
        paths = uploads.keep(files)
        return paths if len(paths) > 1 else paths[0]
    if not text:
        return None
    if field.kind == "lines":
        return uploads.keep_text(f"{field.name}.txt", text)
    text = text.strip()
    match field.kind:
        case "text":
            return text
        case "flag":
            return True
        case "language":
            return checked_tag(text)
        case "name":
            check_name(text)
            return text
        case "count":
            if not text.isdecimal() or len(text) > 9:
                raise KgtoolError(f"“{field.label}” must be a whole number.")
            return int(text)
    return service.entry(text, "model" if field.kind == "model" else "source", field.content or None).name
