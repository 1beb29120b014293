"""The command line. A command parses, calls one library function and renders."""

import errno
import io
import logging
import os
import re
import shutil
import sys
from collections.abc import Sequence
from glob import glob
from importlib import import_module
from typing import Any

import click

from kgtool.errors import KgtoolError, ResultsPending
from kgtool.interpreter import tune_interpreter
from kgtool.progress import share_done
from kgtool.version import __version__

_MODULES = {
    **dict.fromkeys(["load", "list", "show", "drop", "backup", "restore"], "store"),
    **dict.fromkeys(["export", "publish", "diff", "propose"], "curation"),
    **dict.fromkeys(["mappings", "reconcile"], "mappings"),
    **{name: name for name in ["check", "datasets", "demo", "evaluate", "query", "relations", "review"]},
    **{name: name for name in ["edit", "mentions", "serve", "subjects", "taxonomy"]},
}
_SECONDS_APART_IN_A_LOG = 15.0
# As torch words it, for a processor and for a graphics card.
_NO_MEMORY = re.compile("can't allocate memory|out of memory|bad_alloc")


class _Commands(click.Group):
    """Imports a command only when it is asked for, and turns failures into a message and status 2."""

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        # Windows' shells leave wildcards to the program. click would also replace `$temp` in a query.
        if args is None and sys.platform == "win32":
            args = [each for typed in sys.argv[1:] for each in _expanded(typed)]
        return super().main(args, *more, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        members = vars(import_module(f"kgtool.cli.{_MODULES[name]}")).values()
        return next(each for each in members if isinstance(each, click.Command) and each.name == name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ResultsPending as pending:
            _tell(str(pending))
            ctx.exit(3)
        except (KgtoolError, OSError) as error:
            if _is_closed_pipe(error):
                # The reader, such as `head`, has what it wanted.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                ctx.exit(0)
            _tell(f"Error: {error}")
            ctx.exit(2)
        except (MemoryError, RuntimeError) as error:
            if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
                raise
            _tell("Error: The memory ran out. Free some, split the input, or choose a smaller model.")
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            ctx.exit(130)


def _expanded(argument: str) -> list[str]:
    """With the home folder for `~`, and the files that `*` and `?` match, if there are any."""
    if argument.startswith(("~/", "~\\")):
        argument = os.path.expanduser(argument)  # noqa: PTH111
    if "*" not in argument and "?" not in argument:
        return [argument]
    return sorted(glob(argument.replace("[", "[[]"), recursive=True)) or [argument]  # noqa: PTH207


def _is_closed_pipe(error: Exception) -> bool:
    code = errno.EINVAL if sys.platform == "win32" else errno.EPIPE
    return isinstance(error, OSError) and error.errno in (errno.EPIPE, code) and not error.filename


class _ToStderr(logging.Handler):
    """On a terminal, progress is a bar that is redrawn. A log file gets a line of it now and then."""

    _told = -_SECONDS_APART_IN_A_LOG

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if (share := share_done(message)) is None or record.levelno > logging.INFO:
            _tell(message)
        elif sys.stderr.isatty():
            _draw(f"[{'#' * round(20 * share):-<20}] {message}" if share < 1 else "")
        elif share < 1 and record.created - self._told >= _SECONDS_APART_IN_A_LOG:
            self._told = record.created
            _tell(message)


_drawn = ""


def _draw(bar: str) -> None:
    """Replaces the last bar. The cursor ends at the line's start."""
    from kgtool.cli.output import plain

    global _drawn
    bar = plain(bar)[: shutil.get_terminal_size().columns - 1]
    if bar or _drawn:
        click.echo(f"\r{bar:<{len(_drawn)}}\r", nl=False, err=True)
    _drawn = bar


def _tell(message: str) -> None:
    """A message may quote a label or a file's name, whose escape sequences could drive the terminal."""
    from kgtool.cli.output import plain

    _draw("")
    click.echo("\n".join(map(plain, message.split("\n"))), err=True)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.option(
    "--store", metavar="DIR", help="The store's folder.  [default: $KGTOOL_STORE, else ./kgtool-store]"
)
@click.version_option(__version__, prog_name="kgtool")
def main(store: str | None) -> None:
    """Turn language-model predictions into a curated knowledge graph.

    Load a vocabulary, predict, check, review and export. `kgtool demo` shows the whole loop.
    """
    tune_interpreter()
    # Windows would redirect text in its own code page, and change the line ends within a CSV cell.
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")
    logger = logging.getLogger("kgtool")
    logger.handlers, logger.propagate = [_ToStderr()], False
    logger.setLevel(logging.INFO)
