"""CPU time of fine-tuning's forward and backward passes: trl's own, and the packed one.

OMP_NUM_THREADS=1 python benchmarks/packed_training.py DATA
"""

import sys
import time
from itertools import islice
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from trl.trainer.utils import add_fused_lm_head

from kgtool.formats.records.reader import RecordReader
from kgtool.models.lora import Hyperparameters, Tuner
from kgtool.models.lora_training import _adapted, _columns
from kgtool.models.packed_training import IGNORED, use_packed_forward
from kgtool.parallel import in_batches
from kgtool.subjects.llm import prompts


def step(model, lessons):
    tokens, labels = (
        pad_sequence([torch.tensor(_columns(each)[name]) for each in lessons], True, IGNORED)
        for name in ("input_ids", "labels")
    )
    present = (tokens != IGNORED).long()
    output = model(input_ids=tokens * present, attention_mask=present, labels=labels, fused_lm_head=True)
    output.log_probs.sum().backward()


if __name__ == "__main__":
    tuner = Tuner("HuggingFaceTB/SmolLM2-135M-Instruct")
    records = list(islice(RecordReader([Path(sys.argv[1], "tib-sid/dev.jsonl.gz")]), 12))
    answer = tuner.base.tokens.label_list(["Mediensoziologie", "Wasserbau", "Geschichte"])
    for words, size in ((0, 4), (200, 1)):
        asked = [(prompts.work(each, words), answer) for each in records[: 3 * size]]
        lessons = tuner.chat_lessons(prompts.INDEXING, asked, 512)
        for forward in (add_fused_lm_head, use_packed_forward):
            forward(model := _adapted(tuner.base, Hyperparameters(max_length=512), None).get_base_model())
            step(model, tuner.chat_lessons(prompts.INDEXING, [("Bees", answer)], 512))
            started = time.process_time()
            for batch in in_batches(lessons, size):
                step(model, batch)
            print(
                f"{words} words, batches of {size}, {forward.__name__}: {time.process_time() - started:.1f} s"
            )
