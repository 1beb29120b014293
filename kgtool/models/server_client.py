"""Requests to an OpenAI-compatible server, with timeouts, backoff and a key that never shows."""

import json
import logging
import math
import os
import threading
import time
import weakref
from concurrent.futures import Future, wait
from typing import Any
from urllib.parse import quote

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential_jitter

from kgtool.errors import ModelError
from kgtool.models.completions import FILTERED, is_filtered

KEY_VARIABLE = "KGTOOL_API_KEY"
TIMEOUT_VARIABLE = "KGTOOL_API_TIMEOUT"
_PASSING_FAULTS = {408, 409, 429, 500, 502, 503, 504, 529}
_ATTEMPTS, _LONGEST_WAIT = 6, 60.0
_SECONDS, _SILENT_SECONDS = 300.0, 20.0
_MOST_BYTES = 16 * 2**20
#: Servers that want no key are given a word such as `none` or `test`, which a reply may well hold.
_SHORTEST_SECRET = 8

log = logging.getLogger(__name__)


class Refusal(ModelError):
    """The server understood a request and will not serve it as it stands."""


class LostReply(ModelError):
    """One prompt gets no reply, though others will. The text is the cause."""


class _PassingFault(ModelError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.retry_after = float(retry_after) if retry_after.isdecimal() else 0.0


class Unavailable(_PassingFault):
    """The server is busy or away, which says nothing about what it offers."""


class _Stalled(Unavailable):
    pass


class ServerClient:
    """Safe to share between threads."""

    def __init__(self, address: httpx.URL) -> None:
        self._server = f"The model server at {address}"
        self._timeout = timeout = _chosen_timeout()
        # OpenAI's own variable is set on many machines, and its key is not for other people's servers.
        is_openai = (address.scheme, address.host) == ("https", "api.openai.com")
        key = os.environ.get(KEY_VARIABLE) or (os.environ.get("OPENAI_API_KEY", "") if is_openai else "")
        self._key = key.strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"The key in {KEY_VARIABLE} has a character that no key has. Copy it again.")
        self._client = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # A proxy from the environment would be sent the key and the prompts of a server on this machine.
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
        )
        weakref.finalize(self, self._client.close)
        self._has_answered = False

    def post(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        """The server's response, which has at least one choice."""
        retrying = Retrying(
            retry=retry_if_exception_type(_PassingFault),
            stop=_gives_up,
            wait=_wait,
            before_sleep=_tell_of_retry,
            reraise=True,
        )
        return retrying(self._post_once, path, request)

    def redact(self, text: str) -> str:
        """A reply as it may be stored: without the key, and without halves of characters."""
        text = text.encode(errors="replace").decode()
        return self._without_key(text) if len(self._key) >= _SHORTEST_SECRET else text

    def _without_key(self, text: str) -> str:
        """Servers quote a wrong key back in their complaints, and may escape it for JSON or an address."""
        escaped = json.dumps(self._key)[1:-1]
        for form in filter(
            None, (self._key, escaped, escaped.replace("/", "\\/"), quote(self._key, safe=""))
        ):
            text = text.replace(form, "[key]")
        return text

    def _post_once(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        try:
            response, body = self._exchange(path, request)
        except (httpx.TimeoutException, TimeoutError):
            raise _Stalled(
                f"{self._server} did not answer in time ({self._timeout:g} s; see {TIMEOUT_VARIABLE})."
            ) from None
        except httpx.HTTPError as error:
            # A server that was never there is a wrong address, and waiting will not mend it.
            never_there = isinstance(error, httpx.ConnectError) and not self._has_answered
            fault = ModelError if never_there else Unavailable
            raise fault(f"{self._server} cannot be reached: {self._without_key(str(error))[:400]}") from None
        self._has_answered = True
        text, retry_after = body.decode(errors="replace"), response.headers.get("Retry-After", "")
        if not response.is_success:
            raise self._complaint(response.status_code, text, retry_after)
        try:
            answer: dict[str, Any] = json.loads(text)
            # OpenRouter has sent its 200 by the time that a provider fails.
            if fault := answer.get("error") or answer["choices"][0].get("error"):
                code = fault.get("code") if isinstance(fault, dict) else None
                raise self._complaint(code if isinstance(code, int) else 502, json.dumps(fault), retry_after)
            if not all(map(_is_choice, answer["choices"])):
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError(f"{self._server} sent no completion. Its address usually ends in /v1.") from None
        return answer

    def _exchange(self, path: str, request: dict[str, Any]) -> tuple[httpx.Response, bytes]:
        """In a thread that can be left behind: httpx's timeout begins again with every byte that arrives."""
        deadline = time.monotonic() + self._timeout
        outcome: Future[tuple[httpx.Response, bytes]] = Future()

        def receive() -> None:
            try:
                with self._client.stream("POST", path, json=request) as response:
                    body = bytearray()
                    for chunk in response.iter_bytes():
                        body += chunk
                        if len(body) > _MOST_BYTES:
                            raise ModelError(f"{self._server} sent an answer of over 16 MiB.")
                        if time.monotonic() > deadline:
                            raise TimeoutError
                outcome.set_result((response, bytes(body)))
            except Exception as error:  # It is raised again in the waiting thread.
                outcome.set_exception(error)

        threading.Thread(target=receive, daemon=True).start()
        if (
            not self._has_answered
            and self._timeout > _SILENT_SECONDS
            and not wait([outcome], _SILENT_SECONDS).done
        ):
            log.info("%s has not answered yet. Waiting for up to %g s.", self._server, self._timeout)
        return outcome.result(max(0, deadline - time.monotonic()))

    def _complaint(self, status: int, body: str, retry_after: str) -> ModelError:
        if status == 401:
            return ModelError(f"{self._server} refused access (401). Put its key in {KEY_VARIABLE}.")
        if status in (400, 403, 422) and is_filtered(body):
            return LostReply(FILTERED)
        reason = " ".join(self._without_key(body).split())[:400]
        complaint = f"{self._server} answered {status}: {reason}"
        if status == 500 and "Failed to parse input" in reason:
            # llama-server's answer when the model wrote half a character.
            return LostReply("it was not text")
        if status in _PASSING_FAULTS:
            # Some servers answer 500 to a kind of request that they lack.
            return (_PassingFault if status == 500 else Unavailable)(complaint, retry_after)
        if status == 403:
            # Not always a bad key: OpenAI's reasoning models answer so when asked for logprobs.
            return Refusal(f"{complaint} If it wants another key, put that in {KEY_VARIABLE}.")
        return (Refusal if status in (400, 422) else ModelError)(complaint)


def _is_choice(choice: dict[str, Any]) -> bool:
    if choice.get("message") is None:
        return "text" in choice or "logprobs" in choice
    return isinstance(choice["message"].get("content"), str | list | None)


def _gives_up(state: RetryCallState) -> bool:
    has_stalled = isinstance(state.outcome and state.outcome.exception(), _Stalled)
    return state.attempt_number >= (2 if has_stalled else _ATTEMPTS)


def _wait(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0.0)
    return min(max(asked, wait_exponential_jitter()(state)), _LONGEST_WAIT)


def _tell_of_retry(state: RetryCallState) -> None:
    fault = str(state.outcome and state.outcome.exception()).rstrip(".")
    log.info("%s. Trying again in %.0f s.", fault, state.upcoming_sleep)


def _chosen_timeout() -> float:
    try:
        seconds = float(os.environ.get(TIMEOUT_VARIABLE) or _SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 10**6:
        raise ModelError(f"{TIMEOUT_VARIABLE} must be a number of seconds, such as 600.")
    return seconds
