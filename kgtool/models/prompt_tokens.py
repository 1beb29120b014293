"""Turns prompts into tokens for the local back ends. Only a chat template can bring in control tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from kgtool.errors import ModelError
from kgtool.models.label_trie import LabelTrie
from kgtool.models.protocol import LABEL_SEPARATOR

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
    #: Tokenises text that may spell control tokens.
    with_control: Callable[[str], list[int]]
    #: Gives the model's chat format rendered around MESSAGE_SLOT, if it has one.
    template: Callable[[], str | None]
    _tries: dict[tuple[str, ...], LabelTrie] = field(default_factory=dict)

    def continuations(self, prefix: str, suffixes: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        head = self.start + self.plain(prefix)
        tails = self.after(prefix, suffixes)
        if not (head and all(tails)):
            raise ModelError("A prompt needs both a prefix and a suffix, and one of them is empty.")
        for suffix, tail in zip(suffixes, tails, strict=True):
            self._check_length(suffix, len(head) + len(tail))
        return head, tails

    def first_tokens(self, context: str, options: Sequence[str]) -> list[int]:
        firsts = [tokens[0] for tokens in self.after(context, options) if tokens]
        if len(set(firsts)) < len(options):
            raise ModelError(f"The model cannot tell the options {list(options)} apart by their first token.")
        return firsts

    def chat_continuations(
        self, prefix: str, suffixes: Sequence[str], reply: int
    ) -> tuple[list[int], list[list[int]]]:
        """A user's message of `prefix + suffix`, up to where a reply of so many tokens begins."""
        head, closing = self.chat_frame(prefix)
        tails = [tail + closing for tail in self.after(prefix, suffixes)]
        for suffix, tail in zip(suffixes, tails, strict=True):
            self._check_length(suffix, len(head) + len(tail) + reply)
        return head, tails

    def chat_frame(self, prefix: str) -> tuple[list[int], list[int]]:
        """What comes before and after the rest of a message that begins with `prefix`."""
        before, slot, after = (self.template() or "").partition(MESSAGE_SLOT)
        head, tail = (self.with_control(before), self.with_control(after)) if slot else ([], self.plain("\n"))
        if head[: len(self.start)] != self.start:
            head = self.start + head
        return head + self.plain(prefix), tail

    def label_trie(self, labels: tuple[str, ...]) -> LabelTrie | None:
        if labels and labels not in self._tries:
            self._tries.clear()
            self._tries[labels] = LabelTrie(self._labels(labels), self._separator())
        return self._tries.get(labels)

    def label_list(self, labels: Sequence[str]) -> list[int]:
        """A reply that names these labels, token for token as `label_trie` would have it."""
        separator = self._separator()
        return [token for label in self._labels(labels) for token in (separator, *label)][1:]

    def _labels(self, labels: Sequence[str]) -> list[list[int]]:
        return self.after(LABEL_SEPARATOR, [f" {label}" for label in labels])

    def _separator(self) -> int:
        return self.plain(f"a{LABEL_SEPARATOR}")[-1]

    def after(self, context: str, texts: Sequence[str]) -> list[list[int]]:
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
