"""The torch training loop and the ONNX export that all the networks share."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxscript import optimizer
from torch import Tensor, nn

from perigate.core.arrays import Floats, Pixels
from perigate.core.errors import SetupError
from perigate_training.graphs import halve_weights, serialise
from perigate_training.optimiser import Optimiser

log = logging.getLogger(__name__)
REPORT_EVERY = 250
WARM_UP = 0.04

Example = Callable[[np.random.Generator], Sequence[Floats]]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    seed: int
    checkpoint: Path
    decay: float = 0.03
    base: bytes | None = None  # a graph to fine-tune


def as_batch(pictures: Pixels) -> Tensor:
    """From (picture, row, column, colour). The colours stay last in memory, where the CPU's kernels want them."""
    return torch.from_numpy(pictures).permute(0, 3, 1, 2).float()


def half_precision() -> torch.autocast:
    """Twice as fast or more, on a CPU that has it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.ops.mkldnn._is_mkldnn_bf16_supported())


def fit(
    model: nn.Module, loss_of: Callable[..., Tensor], example: Example, schedule: Schedule, *, relative: bool = False
) -> None:
    """Minimise `loss_of(*batch)`, going on from the checkpoint if there is one."""
    model.to(memory_format=torch.channels_last).train()
    if schedule.base:  # a site's few pictures must not replace the statistics of thousands
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.eval()
    optimiser = Optimiser(model, schedule.decay, relative=relative)
    done, losses, start = 0, [], time.monotonic()
    if schedule.checkpoint.exists():
        state = torch.load(schedule.checkpoint)
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["done"]
    for step in range(done + 1, schedule.steps + 1):
        progress = step / (schedule.steps + 1)
        rng = np.random.default_rng([schedule.seed, step])
        batch = zip(*(example(rng) for _ in range(schedule.batch)), strict=True)
        with half_precision():
            loss = loss_of(*(torch.from_numpy(np.stack(part)).float() for part in batch))
        model.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step(schedule.rate * min(progress / WARM_UP, 1, (1 - progress) / 0.7))
        losses.append(loss.item())
        if step % REPORT_EVERY == 0 or step == schedule.steps:
            name, seconds = schedule.checkpoint.stem, time.monotonic() - start
            log.info("%s: step %d of %d, loss %.4f, %.0f s", name, step, schedule.steps, np.mean(losses), seconds)
            losses.clear()
            partial = schedule.checkpoint.with_suffix(".partial")
            torch.save({"model": model.state_dict(), "optimiser": optimiser.state_dict(), "done": step}, partial)
            partial.replace(schedule.checkpoint)
    model.eval()


def standardise(pictures: Tensor) -> Tensor:
    """Zero mean and about unit deviation for each picture, so that exposure does not matter."""
    centred = pictures - pictures.mean(dim=(1, 2, 3), keepdim=True)
    return centred / (centred.square().mean(dim=(1, 2, 3), keepdim=True) + 4).sqrt()


def export(model: nn.Module, shape: tuple[int, ...], free_axes: Sequence[int] = (), *, halve: bool = False) -> bytes:
    """Layers stay unfused, with their weights under their own names, for `recover`. onnxruntime fuses them."""
    model.to(memory_format=torch.contiguous_format).eval()
    free = [dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC)]
    program = torch.onnx.export(
        model, (torch.zeros(shape),), dynamic_shapes=free, opset_version=18, optimize=False, verbose=False
    )
    assert program is not None
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    return serialise(halve_weights(program.model_proto) if halve else program.model_proto)


def read_weights(graph: bytes) -> dict[str, Tensor]:
    tensors = onnx.load_from_string(graph).graph.initializer
    return {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in tensors}


def recover(model: nn.Module, weights: dict[str, Tensor]) -> None:
    """Load the weights of an exported graph, to fine-tune them."""
    if any("num_batches" not in name for name in model.load_state_dict(weights, strict=False).missing_keys):
        raise SetupError("the base bundle's networks are not of this version's design, so they cannot be fine-tuned")
