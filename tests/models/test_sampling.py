from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgtool.models.label_trie import LabelTrie
from kgtool.models.protocol import Sampling
from kgtool.models.reply_cache import kept_replies
from kgtool.models.reply_tree import ReplyTree
from kgtool.models.transformers_backend import TransformersModel
from kgtool.models.tree_reader import TreeReader

END, SEPARATOR = 0, 1
ASK, THINGS = "Describe: ", ["an oak", "a very old trout in a pond", "granite"]


def grown(sampling, labels, logits):
    """The replies of a model whose logits never change, and how many tokens it had to read."""
    trie = LabelTrie(labels, SEPARATOR) if labels else None
    tree, read = ReplyTree([7], sampling, [END], trie, range(sampling.count)), 0
    while tree.branches:
        read, choices = read + len(tree.branches), tree.choices()
        tree.grow([logits[each] for each in choices] if choices else [logits] * len(tree.branches), choices)
    return [tuple(each) for each in tree.replies.values()], read


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.integers(2, 4), min_size=1, max_size=3), min_size=1, max_size=6), st.integers(4, 30)
)
def test_a_bound_reply_is_whole_labels_without_repeats_wherever_it_is_cut(labels, max_tokens):
    never_ending = np.array([-9.0, 2, 0, 0, 0])
    for reply in grown(Sampling(max_tokens=max_tokens, count=5, temperature=1), labels, never_ending)[0]:
        named = [list(part) for part in bytes(reply).split(bytes([SEPARATOR]))]
        assert all(each in labels and named.count(each) == 1 for each in named)


def test_tokens_are_drawn_by_their_probabilities_at_the_temperature():
    replies, _ = grown(Sampling(max_tokens=1, count=1000, temperature=0.5), [], np.log([1e-9, 1, 2, 3]))
    counts = Counter(replies)
    assert [counts[(token,)] / 1000 for token in (1, 2, 3)] == pytest.approx(
        [1 / 14, 4 / 14, 9 / 14], abs=0.04
    )


def test_replies_that_agree_are_read_once():
    replies, read = grown(Sampling(max_tokens=5, count=20, temperature=0.5), [], np.array([0, 0, 50.0]))
    assert replies == [(2,) * 5] * 20 and read == 5


def test_a_greedy_sample_is_what_transformers_generates(tiny_model):
    model = TransformersModel(tiny_model, precision="float32")
    head, tails = model.tokens.chat_continuations("Describe:\n", THINGS, 8)
    theirs = model.load(torch.float32)
    rows = (theirs.generate(torch.tensor([head + each]), max_new_tokens=8, do_sample=False) for each in tails)
    expected = [model.tokenizer.decode(row[0, -8:], skip_special_tokens=True).strip() for row in rows]
    assert model.sample("Describe:\n", THINGS, Sampling(max_tokens=8)) == [[each] for each in expected]
    assert model.generate([f"Describe:\n{thing}" for thing in THINGS], max_tokens=8) == expected


@pytest.mark.parametrize("labels", [(), ("oak", "oak tree", "trout", "brown trout", "granite rock")])
def test_the_fast_path_draws_what_the_path_for_any_architecture_draws(tiny_model, monkeypatch, labels):
    sampling = Sampling(max_tokens=8, count=6, temperature=5, labels=labels)
    fast = TransformersModel(tiny_model, precision="float32").sample(ASK, THINGS, sampling)
    monkeypatch.setattr(TreeReader, "suits", lambda _: False)
    with torch.no_grad():
        assert TransformersModel(tiny_model).sample(ASK, THINGS, sampling) == fast
    assert len(set(fast[0])) > 2


def test_llama_cpp_draws_the_same_replies_in_waves_and_without_sharing(small_gguf, monkeypatch):
    from kgtool.models.llama_cpp_backend import LlamaCppModel

    sampling = Sampling(max_tokens=5, count=4, temperature=3, labels=("oak", "brown trout", "granite"))
    together = LlamaCppModel(small_gguf).sample(ASK, THINGS[:1], sampling)
    monkeypatch.setattr("llama_cpp.llama_model_is_recurrent", lambda _: True)
    assert LlamaCppModel(small_gguf).sample(ASK, THINGS[:1], sampling) == together


def test_a_kept_reply_is_not_asked_for_again_unless_the_question_differs(tiny_model):
    model, asked = TransformersModel(tiny_model), []

    def ask(texts):
        asked.append(texts)
        return [[text.upper()] for text in texts]

    assert kept_replies(model, "q", ["a", "b", "a"], ask, chunk=1) == [["A"], ["B"], ["A"]]
    kept_replies(model, "q", ["b", "c"], ask, chunk=9)
    kept_replies(model, "another", ["b"], ask, chunk=9)
    assert asked == [["a"], ["b"], ["c"], ["b"]]
