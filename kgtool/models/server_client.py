"""Requests to an OpenAI-compatible server, with timeouts, backoff and a key that never shows."""

import os
import weakref
from typing import Any

import httpx
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential_jitter,
)

from kgtool.errors import ModelError

KEY_VARIABLE = "KGTOOL_API_KEY"
_PASSING_FAULTS = {408, 409, 429, 500, 502, 503, 504, 529}
_LONGEST_WAIT = 60.0


class Refusal(ModelError):
    """The server understood a request and will not serve it as it stands."""


class Garbled(ModelError):
    """llama-server's answer when the model wrote something that is not text, such as half a character."""


class _PassingFault(ModelError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.retry_after = float(retry_after) if retry_after.isdecimal() else 0.0


class ServerClient:
    """Safe to share between threads."""

    def __init__(self, address: httpx.URL, *, timeout: float, attempts: int, first_wait: float) -> None:
        self._address, self._attempts, self._timeout = address, attempts, timeout
        self._backoff = wait_exponential_jitter(first_wait, _LONGEST_WAIT, jitter=first_wait)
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
        )
        weakref.finalize(self, self._client.close)
        self._has_answered = False

    def post(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        """The server's response, which has at least one choice."""
        retrying = Retrying(
            retry=retry_if_exception_type(_PassingFault),
            stop=stop_after_attempt(self._attempts),
            wait=self._wait,
            reraise=True,
        )
        return retrying(self._post_once, path, request)

    def redact(self, text: str) -> str:
        """Servers quote a wrong key back in their complaints."""
        return text.replace(self._key, "[key]") if self._key else text

    def _wait(self, state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0.0)
        return min(max(asked, self._backoff(state)), _LONGEST_WAIT)

    def _post_once(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        server = f"The model server at {self._address}"
        try:
            response = self._client.post(path, json=request)
        except httpx.TimeoutException:
            raise _PassingFault(f"{server} did not answer in time (timeout: {self._timeout:g} s).") from None
        except httpx.HTTPError as error:
            # A server that was never there is a wrong address, and waiting will not mend it.
            never_there = isinstance(error, httpx.ConnectError) and not self._has_answered
            fault = ModelError if never_there else _PassingFault
            raise fault(f"{server} cannot be reached: {self.redact(str(error))}") from None
        self._has_answered = True
        if response.status_code in (401, 403):
            raise ModelError(
                f"{server} refused access ({response.status_code}). Put its key in {KEY_VARIABLE}."
            )
        if not response.is_success:
            reason = " ".join(self.redact(response.text).split())[:400]
            complaint = f"{server} answered {response.status_code}: {reason}"
            if response.status_code == 500 and "Failed to parse input" in reason:
                raise Garbled(complaint)
            if response.status_code in _PASSING_FAULTS:
                raise _PassingFault(complaint, response.headers.get("Retry-After", ""))
            raise (Refusal if response.status_code in (400, 422) else ModelError)(complaint)
        try:
            answer: dict[str, Any] = response.json()
            answer["choices"][0].get("message")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{server} sent no completion. Its address usually ends in /v1.") from None
        return answer
