"""SoMeSci's types of mention and relation, as annotation files and as RDF name them."""

from collections import defaultdict
from functools import cache

from pyoxigraph import NamedNode, RdfFormat, Store

from kgtool.namespaces import SMS
from kgtool.packaged import packaged_path
from kgtool.store.graph import Graph, Term

COREFERENCE = "SoftwareCoreference"
NAMED_KINDS = ("Application", "PlugIn", "ProgrammingEnvironment", "OperatingSystem")
KINDS = (*NAMED_KINDS, COREFERENCE)
INTENTIONS = ("Usage", "Mention", "Creation", "Deposition")
ATTRIBUTES = (
    *("Version", "Developer", "URL", "Citation", "License"),
    *("Release", "Extension", "Abbreviation", "AlternativeName"),
)

TYPE_CLASSES = {name: SMS[name] for name in (*KINDS, *ATTRIBUTES)}
INTENTION_CLASSES = {name: SMS["Allusion" if name == "Mention" else name] for name in INTENTIONS}
RELATION_PROPERTIES = {
    f"{name}_of": SMS[f"referredToBy{name}"] for name in (*ATTRIBUTES, "PlugIn", "Specification")
}

TYPE_NAMES: dict[Term, str] = {node: name for name, node in TYPE_CLASSES.items()}
INTENTION_NAMES: dict[Term, str] = {node: name for name, node in INTENTION_CLASSES.items()}
RELATION_NAMES: dict[Term, str] = {node: name for name, node in RELATION_PROPERTIES.items()}


def split_label(label: str) -> tuple[str, str]:
    """`Application_Usage` as a type and an intention. Raises `ValueError` for a label that SoMeSci lacks."""
    name, _, intention = label.partition("_")
    if not (intention in INTENTIONS if name in KINDS else name in ATTRIBUTES and not intention):
        raise ValueError(f"{label!r} is not one of SoMeSci's labels")
    return name, intention


@cache
def signatures() -> dict[tuple[str, str], tuple[str, ...]]:
    """The relations that the ontology allows from one type of mention to another."""
    ontology = Store()
    ontology.load(path=packaged_path("ontologies/somesci.ttl"), format=RdfFormat.TURTLE)
    allowed = defaultdict(list)
    for row in Graph(ontology).select("reasoning/signatures"):
        ends: tuple[NamedNode, NamedNode] = row["describing"], row["described"]
        if all(end in TYPE_NAMES for end in ends):
            allowed[TYPE_NAMES[ends[0]], TYPE_NAMES[ends[1]]].append(RELATION_NAMES[row["property"]])
    return {types: tuple(sorted(relations)) for types, relations in allowed.items()}
