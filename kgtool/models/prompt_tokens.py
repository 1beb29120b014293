"""Turns prompts into tokens for the local back ends. Only a chat template can bring in control tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kgtool.errors import ModelError

#: Takes the place of the user's message while a chat template is rendered.
MESSAGE_SLOT = "KGTOOL-MESSAGE"


@dataclass(frozen=True)
class PromptTokens:
    #: Tokenises text in which nothing is a control token.
    plain: Callable[[str], list[int]]
    #: What the model expects before any text.
    start: list[int]
    #: The most tokens that a prompt and its reply may have.
    limit: int

    def continuations(self, prefix: str, suffixes: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        head = self.start + self.plain(prefix)
        tails = self._after(prefix, suffixes)
        if not (head and all(tails)):
            raise ModelError("A prompt needs both a prefix and a suffix, and one of them is empty.")
        for suffix, tail in zip(suffixes, tails, strict=True):
            self._check_length(suffix, len(head) + len(tail))
        return head, tails

    def first_tokens(self, context: str, options: Sequence[str]) -> list[int]:
        firsts = [tokens[0] for tokens in self._after(context, options) if tokens]
        if len(set(firsts)) < len(options):
            raise ModelError(f"The model cannot tell the options {list(options)} apart by their first token.")
        return firsts

    def chats(
        self,
        prompts: Sequence[str],
        template: str | None,
        with_control: Callable[[str], list[int]],
        reply: int,
    ) -> list[list[int]]:
        """`template` is the model's chat format rendered around MESSAGE_SLOT, if it has one."""
        before, slot, after = (template or "").partition(MESSAGE_SLOT)
        head, tail = (with_control(before), with_control(after)) if slot else ([], self.plain("\n"))
        if head[: len(self.start)] != self.start:
            head = self.start + head
        chats = [head + self.plain(prompt) + tail for prompt in prompts]
        for prompt, chat in zip(prompts, chats, strict=True):
            self._check_length(prompt, len(chat) + reply)
        return chats

    def _after(self, context: str, texts: Sequence[str]) -> list[list[int]]:
        # SentencePiece puts a space before whatever it is given, so a text is read behind its context.
        context = context[-32:]
        known = self.plain(context)
        joined = (self.plain(context + text) for text in texts)
        return [
            tokens[len(known) :] if tokens[: len(known)] == known and tokens != known else self.plain(text)
            for text, tokens in zip(texts, joined, strict=True)
        ]

    def _check_length(self, text: str, length: int) -> None:
        if length > self.limit:
            raise ModelError(
                f"The text {text[:40].strip()!r}… is too long: it needs {length} tokens, "
                f"and the limit is {self.limit}."
            )
