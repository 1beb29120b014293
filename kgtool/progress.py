"""How far a long job has come, as log lines. The command line and the browser draw them as a bar."""

import logging
import re
import time

#: Before the first line, so that a short job says nothing, and between two.
SECONDS_APART = 2.0
_LINE = re.compile(r": (\d[\d,]*) of (\d[\d,]*), .* left$")

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, what: str, total: int | None, done: int = 0) -> None:
        self._what, self._total, self._first, self._done = what, total, done, done
        self._started = self._told = time.monotonic()

    def add(self, steps: int = 1) -> None:
        """Call it when the steps are done. Without a total, nothing is said."""
        self._done += steps
        now, ended = time.monotonic(), self._total is not None and self._done >= self._total
        if ended and self._told != self._started:
            self._told = self._started
            log.info("%s: %s of %s, 0 s left", self._what, *2 * [f"{self._total:,}"])
        elif self._total and not ended and self._done > self._first and now - self._told >= SECONDS_APART:
            self._told = now
            left = (now - self._started) * (self._total - self._done) / (self._done - self._first)
            log.info("%s: %s of %s, %s left", self._what, f"{self._done:,}", f"{self._total:,}", _span(left))


def share_done(line: str) -> float | None:
    """None unless `Progress` wrote the line."""
    if not (told := _LINE.search(line)):
        return None
    done, total = (int(each.replace(",", "")) for each in told.groups())
    return min(done / max(total, 1), 1)


def _span(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
