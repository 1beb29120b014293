"""Whether an argument means something in the store, or a file."""

import logging
from pathlib import Path

from kgtool.errors import KgtoolError, StoreError
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder

log = logging.getLogger(__name__)


def stored_entry(given: object, folder: StoreFolder, *, is_corpus: bool = False) -> Entry | None:
    """What a text names in the store. None for a file, and for what is no text. Raises if it is neither.

    A stored name goes first. But a run, a model or a stored copy of records is often named after the folder
    of its corpus, which may have grown since, so where one is wanted, that folder goes before those.
    """
    if not isinstance(given, str):
        return None
    catalogue, path = folder.catalogue(), Path(given)
    if entry := catalogue.entries.get(given):
        if is_corpus and path.exists():
            if entry.kind != "source" or (entry.content == "records" and entry.files == [given]):
                return None
            log.warning("Reading the stored source %s. For the file or folder, write ./%s.", given, given)
        return entry
    if path.exists():
        return None
    if given.startswith(("http://", "https://")):
        raise KgtoolError(f"{given} is an address. Download the file, or `kgtool load` the endpoint first.")
    if path.stem != given:
        raise KgtoolError(f"{given}: there is no such file.")
    try:
        folder.require()
        return catalogue.entry(given)
    except StoreError as error:
        raise StoreError(f"{given}: there is no such file or folder. {error}") from None
