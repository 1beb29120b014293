"""The verbs of `kgtool edit`: an editor's own changes, logged, checked and undone like any decision.

A concept is given by its IRI, a label or its notation. Each verb raises `review.IntegrityError`, and changes
nothing, if it would add an error or leave a concept without a parent.
"""

from collections.abc import Callable, Sequence

from kgtool.curation import edit_changes
from kgtool.curation.decisions import Choice, Outcome, decide
from kgtool.curation.session import ReviewSession, for_one_command
from kgtool.graphs.inputs import one_or_more
from kgtool.store.changes import Change
from kgtool.store.decisions import Action
from kgtool.store.folder import StorePath
from kgtool.vocabulary.rebase import StoredVocabulary

__all__ = ["add", "deprecate", "merge", "move", "rename", "state"]

Act = Callable[[StoredVocabulary], Change]


def add(
    vocab: str,
    label: str,
    *,
    parents: str | Sequence[str] = (),
    iri: str | None = None,
    language: str | None = None,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Add a concept, under these parents or else at the top. Its IRI is the first of `concepts`."""
    above = one_or_more(parents)
    return edit_once(
        vocab, lambda graph: edit_changes.addition(graph, label, above, iri, language), who, why, store
    )


def rename(
    vocab: str,
    concept: str,
    label: str,
    *,
    language: str | None = None,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Give a concept another preferred label, which may be one of its synonyms. The old one stays as one."""
    return edit_once(
        vocab, lambda graph: edit_changes.renaming(graph, concept, label, language), who, why, store
    )


def move(
    vocab: str,
    concept: str,
    *,
    to: str,
    from_parents: str | Sequence[str] = (),
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Put a concept under another parent. If it has several, `from_parents` are those that it leaves."""
    left = one_or_more(from_parents)
    return edit_once(vocab, lambda graph: edit_changes.moving(graph, concept, to, left), who, why, store)


def merge(
    vocab: str, concept: str, *, into: str, who: str | None = None, why: str = "", store: StorePath = None
) -> Outcome:
    """Give a concept's labels, links and mappings to another, and deprecate it."""
    return edit_once(vocab, lambda graph: edit_changes.merging(graph, concept, into), who, why, store)


def deprecate(
    vocab: str,
    concept: str,
    *,
    replaced_by: str | None = None,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Take a concept out of use. Its children go to its replacement, or else to its parents."""
    return edit_once(
        vocab, lambda graph: edit_changes.deprecation(graph, concept, replaced_by), who, why, store
    )


def state(
    vocab: str,
    concept: str,
    predicate: str,
    value: str,
    *,
    language: str | None = None,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Add any statement: a note, a translation, a link or a mapping. `review.retract` takes one out."""
    return edit_once(
        vocab,
        lambda graph: edit_changes.statement(graph, concept, predicate, value, language),
        who,
        why,
        store,
    )


def edit_once(
    vocab: str, act: Act, who: str | None, why: str, store: StorePath, action: Action = "edit"
) -> Outcome:
    with for_one_command(store) as session:
        return edit_at(session, vocab, act, who, why, action)


def edit_at(
    session: ReviewSession, vocab: str, act: Act, who: str | None, why: str = "", action: Action = "edit"
) -> Outcome:
    with session.deciding():
        vocabulary = session.vocabulary(vocab)
        return decide(session, vocabulary, [Choice(act(vocabulary), action, why)], who)
