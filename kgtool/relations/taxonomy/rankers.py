"""Models that carry over from one vocabulary to another: the built-in ones, or those that `train` made."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from kgtool.errors import ModelError
from kgtool.relations.taxonomy.boosted_trees import Ranker, TreeClassifier
from kgtool.store.folder import StoreFolder
from kgtool.store.models import open_model

TASK = "taxonomy"
BUILT_IN = Path(__file__).with_name("built-in")
#: Raised whenever a feature changes, as older models would misread it.
_FEATURES_VERSION = 1
_FILE = "rankers.json"

#: With fewer examples than this, a vocabulary teaches less than the general rankers already know.
ENOUGH_TO_LEARN = 300


@dataclass(frozen=True)
class Rankers:
    #: Parents among bare terms.
    in_list: Ranker
    #: Parents in a hierarchy.
    in_hierarchy: Ranker
    #: Whether a stated link is wrong, if half of all were.
    wrong_link: TreeClassifier
    synonym: TreeClassifier
    provenance: dict[str, str] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        parts = {name: model.to_json() for name, model in vars(self).items() if name != "provenance"}
        (folder / _FILE).write_text(json.dumps({"features": _FEATURES_VERSION, **parts}), encoding="utf-8")


def open_rankers(model: str | None, store: StoreFolder) -> Rankers:
    with open_model(store, model or str(BUILT_IN), TASK) as folder:
        saved = json.loads((folder.path / _FILE).read_bytes())
    if saved["features"] != _FEATURES_VERSION:
        raise ModelError(f"The model {folder.name} was trained by another version of kgtool. Train it again.")
    return Rankers(
        Ranker.from_json(saved["in_list"]),
        Ranker.from_json(saved["in_hierarchy"]),
        TreeClassifier.from_json(saved["wrong_link"]),
        TreeClassifier.from_json(saved["synonym"]),
        {"model": folder.name, "revision": folder.digest},
    )
