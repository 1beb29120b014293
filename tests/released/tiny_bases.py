"""A language model and an encoder of a few random weights, small enough to commit with what they train."""

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    BertConfig,
    BertModel,
    BertTokenizer,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

SIZES = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}


def save_language_model(folder, text):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator([text], 800, special_tokens=["<end>"], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, eos_token="<end>")
    tokenizer.chat_template = "{{ messages[0].content }}<end>"
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=2,
        initializer_range=0.1,
        bos_token_id=None,
        eos_token_id=0,
        tie_word_embeddings=True,
        **SIZES,
    )
    model = LlamaForCausalLM(config)
    # An adapter leaves the output layer as it is, so that has to allow sure answers already.
    model.model.norm.weight.data *= 3
    model.bfloat16().save_pretrained(folder)


def save_encoder(folder, words):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(words))]
    tokenizer = BertTokenizer(vocab={each: at for at, each in enumerate(pieces)}, do_lower_case=False)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=4, initializer_range=0.08, **SIZES)
    BertModel(config).save_pretrained(folder)
