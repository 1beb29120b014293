"""A cheaper forward pass for trl's trainers on a processor, with the same results."""

from typing import Any

import torch
from torch import Tensor
from trl.trainer.utils import FusedCausalLMOutput

from kgtool.models.token_tree import ROOT, TokenTree

#: The label of a token that is not learnt.
IGNORED = -100


def use_packed_forward(model: Any) -> None:
    """Reads a batch as one tree, so without padding and with its common prompt once.

    The output layer sees only the answers' tokens. On a processor, trl shows it every position.
    """

    def forward(*, input_ids: Tensor, attention_mask: Tensor, labels: Tensor, **_: Any) -> Any:
        tree, nodes = TokenTree(), torch.zeros_like(input_ids)
        for row, (tokens, present) in enumerate(zip(input_ids, attention_mask, strict=True)):
            tree.add(row, tokens[present > 0].tolist())
            node, path = tree.ends[row], []
            while node != ROOT:
                path.append(node)
                node = tree.parents[node]
            nodes[row, present > 0] = torch.tensor(path[::-1])
        states = model.base_model(
            input_ids=torch.tensor([tree.tokens]),
            position_ids=torch.tensor([tree.depths]),
            attention_mask=torch.from_numpy(tree.visibility())[None, None],
            use_cache=False,
        ).last_hidden_state[0]
        learnt = labels[:, 1:] != IGNORED
        logits = model.get_output_embeddings()(states[nodes[:, :-1][learnt]])
        losses = torch.nn.functional.cross_entropy(logits, labels[:, 1:][learnt], reduction="none")
        # The other fields only feed statistics that we do not report.
        zeros = torch.zeros(learnt.shape)
        return FusedCausalLMOutput(
            log_probs=zeros.masked_scatter(learnt, -losses),
            label_mask=learnt,
            entropy=zeros,
            mean_logits=zeros,
            is_top1=zeros.bool(),
        )

    model.forward = forward
