"""A small made-up library, in which each subject has telling words, and none of them is its name."""

import json
import random
from types import SimpleNamespace

import pytest

import kgtool

BASE = "https://example.org/subjects/"
TOPICS = {
    "Astronomie": "telescope nebula comet Sternwarte Fernrohr",
    "Brückenbau": "girder abutment span Pfeiler Tragwerk",
    "Imkerei": "honey hive swarm Bienen Wabe",
    "Kryptologie": "cipher plaintext keys Geheimtext Schlüssel",
    "Segeln": "regatta keel spinnaker Jolle Wende",
    "Vulkanismus": "magma eruption crater Lava Asche",
    "Weinbau": "vineyard grape vintage Rebe Kelter",
    "Optik": "lens prism refraction Spiegel Brennweite",
    "Bank (Möbel)": "bench seat timber Lehne Sitzfläche",
    "Alchemie": "elixir transmutation philosopher Tinktur Athanor",
}
FILLER = "study guide introduction report methods practice Einführung Handbuch Grundlagen Beiträge new modern"


def iri(name):
    return BASE + name.split()[0].replace("ü", "ue")


def made_up_records(count, seed):
    chance = random.Random(seed)
    for number in range(count):
        names = chance.sample(list(TOPICS), chance.choice([1, 1, 2]))
        words = [word for name in names for word in TOPICS[name].split()]
        title = [*chance.sample(words, 2), *chance.sample(FILLER.split(), 3)]
        text = [*chance.sample(words, 3), *chance.choices(FILLER.split(), k=8)]
        yield {
            "document_id": f"r{seed}-{number}",
            "text": " ".join(text),
            "metadata": {
                "title": " ".join(title),
                "type": chance.choice(["Book", "Thesis"]),
                "language": chance.choice(["de", "en"]),
            },
            "subjects": [{"uri": iri(name)} for name in names],
        }


def write_lines(path, values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values), encoding="utf-8")
    return path


def write_vocabulary(path, deprecated=()):
    lines = ["@prefix skos: <http://www.w3.org/2004/02/skos/core#> ."]
    for name in [*TOPICS, "Glasharmonika", "Leuchtturm"]:
        lines.append(f'<{iri(name)}> a skos:Concept ; skos:prefLabel "{name}"@de .')
    lines.append(f'<{iri("Leuchtturm")}> skos:prefLabel "Lighthouse"@en ; skos:altLabel "Leuchtfeuer"@de .')
    lines += [f"<{iri(name)}> <http://www.w3.org/2002/07/owl#deprecated> true ." for name in deprecated]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Its vocabulary, training and new records, a fast model, and the means to make more."""
    folder = tmp_path_factory.mktemp("library")
    vocab = write_vocabulary(folder / "vocabulary.ttl", deprecated=["Alchemie"])
    corpus = write_lines(folder / "catalogue.jsonl", made_up_records(300, seed=1))
    model = str(folder / "model")
    training = kgtool.subjects.train(corpus, vocab=vocab, model=model, profile="fast", store=folder / "store")
    return SimpleNamespace(
        vocab=vocab,
        corpus=corpus,
        model=model,
        training=training,
        new=write_lines(folder / "new.jsonl", made_up_records(60, seed=2)),
        iri=iri,
        made_up_records=made_up_records,
        write_lines=write_lines,
        write_vocabulary=write_vocabulary,
    )
