"""AdamW, with one rate for all weights, or with each tensor's rate in proportion to its size."""

from typing import Any

import torch
from torch import nn

# So that a tensor that starts from zero can still move.
SMALLEST_SIZE = 1e-3


class Optimiser:
    """`relative` suits a pretrained network without normalisation, whose layers differ in size a hundredfold."""

    def __init__(self, model: nn.Module, decay: float, *, relative: bool) -> None:
        groups = [
            {
                "params": [weights],
                "weight_decay": decay if weights.ndim > 1 else 0.0,
                "size": max(weights.detach().square().mean().sqrt().item(), SMALLEST_SIZE) if relative else 1.0,
            }
            for weights in model.parameters()
            if weights.requires_grad
        ]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def step(self, rate: float) -> None:
        for group in self._adam.param_groups:
            group["lr"] = rate * group["size"]
        self._adam.step()

    def state_dict(self) -> dict[str, Any]:
        return self._adam.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state)
