"""A trained model of mentions, and its files."""

import gzip
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kgtool.errors import ModelError
from kgtool.mentions.corrections import Corrections
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.linear import Crf, Linear
from kgtool.mentions.linking import Linker, Links
from kgtool.mentions.registry import Registry
from kgtool.mentions.sentence_filter import Gate
from kgtool.mentions.tagger import Tagger
from kgtool.store.folder import StoreFolder
from kgtool.store.models import MANIFEST

BUILT_IN = Path(__file__).parent / "data" / "built-in"
BEST = BUILT_IN.with_name("best")
ENCODER_FOLDER = "encoder"
EXAMPLES_FOLDER = "examples.somd"
_TABLES = "tables.json.gz"
#: Raised with each new feature or table, so that a kgtool which would ignore it refuses the model.
#: A feature keeps its meaning, or old weights would give poor answers silently.
_VERSION = 3
_LINEAR_PARTS = ("judge", "kinds", "intentions", "chooser")
_CRF_PARTS = ("finder", "describer")


def model_location(name: str | None, store: StoreFolder) -> str:
    """A user's own model that is called `best` goes before the packaged one."""
    if name == BEST.name and name not in store.catalogue().entries and not Path(name, MANIFEST).is_file():
        return str(BEST)
    return name or str(BUILT_IN)


@dataclass(frozen=True, kw_only=True)
class MentionModel:
    lexicon: Lexicon
    gate: Gate
    #: Tags software, and the judge weighs what it found against the rest of the document.
    finder: Crf
    judge: Linear
    #: Tags the attributes of given software.
    describer: Crf
    kinds: Linear
    intentions: Linear
    chooser: Linear
    links: Links
    encoder: Tagger | None = None
    corrections: Corrections = field(default_factory=Corrections)
    #: Given for a job, and never saved.
    registry: Registry | None = None

    @property
    def linker(self) -> Linker:
        return Linker(self.links, self.lexicon, self.corrections.links, self.registry)

    def save_tables(self, folder: Path) -> None:
        """All but the encoder, to the same bytes each time."""
        tables = {
            "version": _VERSION,
            "lexicon": [self.lexicon.counts, self.lexicon.clusters, self.lexicon.known],
            "gate": self.gate.weights,
            "links": self.links,
            "corrections": asdict(self.corrections),
            **{name: getattr(self, name).table for name in (*_LINEAR_PARTS, *_CRF_PARTS)},
        }
        (folder / _TABLES).write_bytes(
            gzip.compress(json.dumps(tables, separators=(",", ":")).encode(), mtime=0)
        )

    @classmethod
    def read(cls, folder: Path) -> "MentionModel":
        tables = json.loads(gzip.decompress((folder / _TABLES).read_bytes()))
        if tables["version"] > _VERSION:
            raise ModelError("That model was trained by a newer kgtool. Upgrade kgtool to use it.")
        lexicon, encoder = Lexicon(*tables["lexicon"]), None
        if (folder / ENCODER_FOLDER).is_dir():
            from kgtool.mentions.encoder import EncoderTagger

            encoder = EncoderTagger(folder / ENCODER_FOLDER)
        return cls(
            lexicon=lexicon,
            gate=Gate(tables["gate"], lexicon),
            links=tables["links"],
            encoder=encoder,
            registry=None,
            corrections=Corrections(**tables.get("corrections", {})),
            finder=Crf(tables["finder"]),
            describer=Crf(tables["describer"]),
            **{name: Linear(tables[name]) for name in _LINEAR_PARTS},
        )
