"""Downloading the public data sets on which kgtool is measured."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.formats.files import replacing

_GITHUB = "https://raw.githubusercontent.com"
_IEEE = "angelosalatino/ieee-taxonomy-thesaurus-rdf"
_MAX_BYTES = 2**30

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    name: str
    description: str
    licence: str
    #: Each file's name, and its `owner/repository/revision/path` on GitHub.
    files: dict[str, str]


def _splits(name: str, description: str, licence: str) -> Dataset:
    folder = f"ImTanay/LLM-Multi-Domain-Ontology/HEAD/datasets/{name}"
    files = [f"{name}-{split}.csv" for split in ("Train", "Val", "Test")]
    return Dataset(name.lower(), description, licence, {file: f"{folder}/{file}" for file in files})


_DATASETS = [
    Dataset(
        "ieee-rel-1k",
        "1,000 labelled pairs of IEEE topics",
        "MIT; derived from the IEEE Thesaurus",
        {"IEEE-Rel-1K.csv": "ImTanay/LLM-Semantic-Relationship-Analysis/HEAD/dataset/GS_1000.csv"},
    ),
    _splits("IEEE-Rel-3K", "Labelled pairs of IEEE topics", "MIT; derived from the IEEE Thesaurus"),
    _splits("MeSH-Rel-4K", "Labelled pairs of Medical Subject Headings", "MIT"),
    _splits("PhySH-Rel-875", "Labelled pairs of Physics Subject Headings", "MIT"),
    Dataset(
        "ieee-thesaurus",
        "The IEEE Thesaurus of 2022 and 2023",
        "CC BY-NC-ND 4.0",
        {
            "ieee-thesaurus_2022.ttl": f"{_IEEE}/870fbed7bccae490353459506f516ead6d228c8e"
            "/rdf/thesaurus/2022/ieee-thesaurus_2022.ttl",
            "ieee-thesaurus_2023.ttl": f"{_IEEE}/356aa061821b1c43958bcd661cfdc9bc2c08a0f4"
            "/rdf/ieee-thesaurus_2023.ttl",
            "cleaned_ieee_thesaurus_2023.csv": f"{_IEEE}/fc011e97a93f3cd14357560c06013de67bb486fc"
            "/source/cleaned_ieee_thesaurus_2023.csv",
        },
    ),
    Dataset("physh", "Physics Subject Headings", "CC0", {"physh.ttl": "physh-org/PhySH/HEAD/physh.ttl"}),
    Dataset(
        "stw",
        "STW Thesaurus for Economics, in German and English",
        "ODbL 1.0",
        {
            "stw-9.06.ttl": "NatLibFi/Annif-tutorial/0ac13773cff8d04c14731d1cbe10d8fa62254691"
            "/data-sets/stw-zbw/stw-skos.ttl"
        },
    ),
]


def list_datasets() -> list[Dataset]:
    return list(_DATASETS)


def fetch(name: str, *, into: str | os.PathLike[str] = ".", mirror: str | None = None) -> list[Path]:
    """Download a data set's files into a folder. A file is whole or absent, and none is overwritten.

    `mirror` is a server with the same paths as GitHub's.
    """
    dataset = next((each for each in _DATASETS if each.name == name.lower()), None)
    if dataset is None:
        raise KgtoolError(
            f"There is no data set {name!r}. Choose from {', '.join(d.name for d in _DATASETS)}."
        )
    Path(into).mkdir(parents=True, exist_ok=True)
    for file, address in dataset.files.items():
        if Path(into, file).exists():
            log.info("Keeping %s, which is already there.", Path(into, file))
        else:
            _download(f"{(mirror or _GITHUB).rstrip('/')}/{address}", Path(into, file))
    log.info("Licence: %s", dataset.licence)
    return [Path(into, file) for file in dataset.files]


def _download(url: str, path: Path) -> None:
    import httpx

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response, replacing(path) as file:
            if not response.is_success:
                raise KgtoolError(
                    f"Could not download {path.name}: the server answered {response.status_code}."
                )
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise KgtoolError(
                    f"Could not download {path.name}: a web page came, such as a network's login."
                )
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > _MAX_BYTES:
                    raise KgtoolError(f"Could not download {path.name}: the server sent over 1 GiB.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise KgtoolError(
            f"Could not download {path.name} ({error}). Check the network, or name a --mirror."
        ) from error
