"""Fill a store with a generated vocabulary and one large run, for the other benchmarks.

python benchmarks/large_review.py relations STORE 207000 500000
python benchmarks/large_review.py subjects STORE 207000 500000 [SEED]
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from generated_vocabulary import BASE, write_vocabulary
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool.formats.records.record import Record
from kgtool.graphs.records import open_records, records_source
from kgtool.graphs.targets import link_terms
from kgtool.namespaces import DCTERMS, KG, SKOS
from kgtool.store.folder import StoreFolder
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.terms import Relation, relation_triple, term_node

#: Of a hundred pairs: the relation, and whether the second term is new to the vocabulary.
MIX = {
    (Relation.BROADER, True): 50,
    (Relation.BROADER, False): 25,
    (Relation.SAME_AS, True): 5,
    (Relation.SAME_AS, False): 2,
    (Relation.OTHER, False): 18,
}
SUBJECTS_A_RECORD = 20


def relations(folder, concepts, size, chance):
    def term(new):
        return (
            f"Neues Thema {chance.randrange(size // 5)}" if new else f"Begriff {chance.randrange(concepts)}"
        )

    kinds = chance.choices(list(MIX), list(MIX.values()), k=size)
    pairs = [(term(False), term(new), relation) for relation, new in kinds]
    texts = (text for pair in pairs for text in pair[:2])
    target = link_terms(texts, "vocabulary", default_name="", language="de", base=None, folder=folder)

    def predict(batch):
        for one, other, relation in batch:
            first, second = term_node(one), term_node(other)
            yield Prediction(
                relation_triple(first, second, relation),
                chance.random(),
                "Drawn at random",
                details=((KG.first, first), (KG.second, second), (KG.relation, Literal(relation))),
                context=target.terms[one] + target.terms[other],
            )

    job = Job(task="relations", target=target.name, inputs={}, parameters={"language": "de"})
    record_run(folder, job, pairs, predict, name="run")


def subjects(folder, concepts, size, chance):
    made = [
        Record(f"Titel {number}", "Ein Satz der Zusammenfassung. " * 30, "de", "Book", identifier=str(number))
        for number in range(size // SUBJECTS_A_RECORD)
    ]
    with open_records(made, folder) as opened:
        target, records = records_source(opened, folder), list(opened.records)

    def predict(batch):
        for record in batch:
            for rank, number in enumerate(chance.sample(range(concepts), SUBJECTS_A_RECORD), 1):
                subject = NamedNode(f"{BASE}{number}")
                yield Prediction(
                    Triple(NamedNode(record.iri), DCTERMS.subject, subject),
                    chance.random(),
                    "Drawn at random",
                    rank,
                    context=(Triple(subject, SKOS.prefLabel, Literal(f"Begriff {number}", language="de")),),
                )

    record_run(
        folder,
        Job(task="subjects", target=target.entry.name, inputs={}),
        records,
        predict,
        name="run",
        target=target,
    )


if __name__ == "__main__":
    kind, folder, concepts, size = sys.argv[1], StoreFolder(sys.argv[2]), *map(int, sys.argv[3:5])
    if "vocabulary" not in folder.catalogue().entries:
        with TemporaryDirectory() as scratch:
            write_vocabulary(Path(scratch, "vocabulary.ttl"), concepts)
            kgtool.load(Path(scratch, "vocabulary.ttl"), name="vocabulary", store=folder.path)
    chance = random.Random(int(sys.argv[5]) if len(sys.argv) > 5 else 0)
    {"relations": relations, "subjects": subjects}[kind](folder, concepts, size, chance)
