"""Clusters of words with like meanings, from a pretrained encoder's vocabulary."""

from pathlib import Path

from safetensors import safe_open
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits
from transformers import AutoTokenizer

from kgtool.errors import ModelError

_WORDS_A_CLUSTER = 64
_DIMENSIONS = 96


def word_clusters(encoder: Path) -> dict[str, int]:
    """A cluster for each whole word that is one token."""
    tokenizer = AutoTokenizer.from_pretrained(encoder, local_files_only=True)
    texts = sorted(
        {text.strip() for text in tokenizer.batch_decode([[each] for each in range(len(tokenizer))])}
    )
    words = [text for text in texts if text.isalpha() and text.isascii()]
    encoded = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    tokens = {word: ids[0] for word, ids in zip(words, encoded, strict=True) if len(ids) == 1}
    for file in sorted(encoder.glob("*.safetensors")):
        with safe_open(file, "pt") as weights:
            for name in weights.keys():  # noqa: SIM118
                if name.endswith(("word_embeddings.weight", "tok_embeddings.weight")):
                    vectors = weights.get_tensor(name)[list(tokens.values())].float().numpy()
                    reduced = PCA(min(_DIMENSIONS, *vectors.shape), random_state=0).fit_transform(
                        normalize(vectors)
                    )
                    means = KMeans(1 + len(tokens) // _WORDS_A_CLUSTER, max_iter=20, random_state=0)
                    # On macOS, its OpenMP threads can crash beside PyTorch's.
                    with threadpool_limits(1, "openmp"):
                        return dict(zip(tokens, means.fit_predict(normalize(reduced)).tolist(), strict=True))
    raise ModelError(f"{encoder} is not an encoder of BERT's family: it has no word embeddings.")
