import re
from pathlib import Path

import pytest

import kgtool
import kgtool.mentions

METHODS = (
    "Mice were housed in pairs. "
    "Statistical analyses were performed with SPSS version 22.0 (IBM, Armonk, NY).\n"
    "Mixed models were fitted with the lme4 package [12] in R 4.1.2.\n"
)


@pytest.fixture(scope="session")
def corpus():
    """The packaged examples: a brat text that has every type of mention and relation."""
    return Path(kgtool.mentions.__file__).parent / "data" / "examples.txt"


@pytest.fixture(scope="session")
def built_in():
    return kgtool.mentions.Settings().open()


@pytest.fixture
def articles(tmp_path):
    folder = tmp_path / "articles"
    folder.mkdir()
    (folder / "PMC1.txt").write_text(METHODS)
    (folder / "a.txt").write_text("doi: 10.1234/ABC\n\nData were analysed using IBM SPSS Statistics 25.\n")
    (folder / "empty.txt").write_text("")
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, corpus):
    """A BERT of four narrow layers with random weights, which knows the corpus's words."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("tiny-encoder")
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(set(re.findall(r"\w+|\S", corpus.read_text()))),
    ]
    BertTokenizer(vocab={word: at for at, word in enumerate(words)}, do_lower_case=False).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 4, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.08, **sizes)).save_pretrained(folder)
    return str(folder)
