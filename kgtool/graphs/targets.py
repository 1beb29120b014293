"""The vocabulary that a run's proposals would change, and the concepts that its terms stand for."""

from collections.abc import Iterable
from dataclasses import dataclass

from pyoxigraph import Literal, Triple

from kgtool.formats.iris import checked_base
from kgtool.formats.language_tags import checked_tag
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.loading import empty_vocabulary, vocabulary_source
from kgtool.graphs.opening import open_graph
from kgtool.namespaces import KG
from kgtool.store.folder import StoreFolder
from kgtool.store.sources import Source
from kgtool.terms import describe_term, term_node


@dataclass(frozen=True)
class Target:
    source: Source
    language: str
    #: The start of new concepts' IRIs.
    base: str
    #: For each term: its text, the concept that it denotes, and that concept's label if it is new.
    terms: dict[str, tuple[Triple, ...]]

    @property
    def name(self) -> str:
        return self.source.entry.name

    @property
    def digest(self) -> str:
        return self.source.entry.digest


def link_terms(
    terms: Iterable[str],
    vocabulary: "GraphInput | Source | None",
    *,
    default_name: str,
    language: str | None,
    base: str | None,
    folder: StoreFolder,
) -> Target:
    """Find each term in a vocabulary. Without one, the target is an empty scheme named `default_name`."""
    if language:
        checked_tag(language)
    if base:
        checked_base(base)
    texts = list(dict.fromkeys(terms))
    if vocabulary is None:
        source = empty_vocabulary(default_name, base or _own_base(default_name), language or "en", folder)
    elif isinstance(vocabulary, Source):
        source = vocabulary
    else:
        source = vocabulary_source(vocabulary, folder, language=language, base=base)
    with open_graph(source, store=folder.path) as opened:
        concepts = opened.concepts
        language = language or concepts.language_of(texts) or "en"
        base = base or concepts.namespace or _own_base(opened.name)
        described = {}
        for text in texts:
            links = []
            if not (found := opened.resolver.named(text, language)):
                found = [concepts.unused_node(base, text)]
                links.append(Triple(found[0], KG.newLabel, Literal(text, language=language)))
            if len(found) == 1:
                links.append(Triple(term_node(text), KG.denotes, found[0]))
            described[text] = (*describe_term(text), *links)
    return Target(source, language, base, described)


def _own_base(name: str) -> str:
    return f"urn:kgtool:concept:{name}:"
