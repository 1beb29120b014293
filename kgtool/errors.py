"""Failures that the user can mend. Their text is the whole message: no traceback is shown."""

from os import PathLike


class KgtoolError(Exception):
    """The job could not run."""


class InputError(KgtoolError):
    """A file cannot be read as what it should be."""

    def __init__(
        self, path: str | PathLike[str], cause: str, *, line: int | None = None, remedy: str = ""
    ) -> None:
        self.path, self.cause, self.line, self.remedy = path, cause, line, remedy
        place = f"{path}, line {line}" if line else str(path)
        super().__init__(f"{place}: {cause.rstrip('.')}{'.' * (cause[-1:] != '?')} {remedy}".rstrip())


class StoreError(KgtoolError):
    """The store cannot be opened, or cannot do what was asked."""


class ModelError(KgtoolError):
    """A model cannot be loaded, or did not answer."""


class ResultsPending(KgtoolError):
    """Requests have been written for a batch. The same job goes on once their results are there."""


class EndpointError(KgtoolError):
    """A SPARQL endpoint cannot be reached, or did not do all that was asked."""
