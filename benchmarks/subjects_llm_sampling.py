"""What twenty samples cost beside one, in a loaded model and without the cache of replies.

    python benchmarks/subjects_llm_sampling.py WORK [--llm BASE.gguf] [--records N] [--abstract-words N]

WORK is that of subjects_llm.py.
"""

import argparse
import json
import time
from pathlib import Path

from kgtool.formats.records.reader import RecordReader
from kgtool.models.lora import open_tuned
from kgtool.models.protocol import Sampling
from kgtool.store.folder import StoreFolder
from kgtool.store.models import open_model
from kgtool.subjects.llm import prompts
from kgtool.subjects.llm.finetuning import VOCABULARY_FILE
from kgtool.subjects.llm.options import ANSWER_TOKENS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--llm")
    parser.add_argument("--records", type=int, default=30)
    parser.add_argument("--abstract-words", type=int, nargs="+", default=[0, 200])
    options = parser.parse_args()
    with open_model(StoreFolder(options.work / "kgtool-store"), "dpo-model", "subjects") as folder:
        model = open_tuned(folder, options.llm)
        labels = tuple(
            map(prompts.heading, json.loads((folder.path / VOCABULARY_FILE).read_bytes())[1]["de"])
        )
    records = list(RecordReader([options.work / "dev.jsonl"]))[: options.records]
    model.sample(prompts.INDEXING, ["Bees"], Sampling(max_tokens=4, labels=labels))
    for words in options.abstract_words:
        texts, costs = [prompts.work(record, words) for record in records], []
        for count in (1, 20):
            wall, cpu = time.monotonic(), time.process_time()
            sampling = Sampling(max_tokens=ANSWER_TOKENS, count=count, temperature=0.5, labels=labels)
            model.sample(prompts.INDEXING, texts, sampling)
            costs.append(((time.monotonic() - wall) / len(texts), (time.process_time() - cpu) / len(texts)))
            print(f"{words} words, {count} samples: {costs[-1][0]:.3f} s, {costs[-1][1]:.3f} CPU s each")
        print(
            f"  ratio {costs[1][0] / costs[0][0]:.2f} by the clock, {costs[1][1] / costs[0][1]:.2f} in CPU",
            flush=True,
        )
