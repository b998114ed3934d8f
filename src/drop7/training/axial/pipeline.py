"""Overlaps the actors' work on CPU threads with the network's work on the device."""

from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Self

import torch
from torch import Tensor

from drop7.evaluators.network.axial.outputs import POLICY
from drop7.training.axial.model import Weights, compute_logits, create_output_ranges
from drop7.training.axial.self_play import (
    TRACE_LENGTH,
    Actor,
    encode_boards,
    play_moves,
    propose_columns,
)

_SHARED_ARRAYS = ("planes", "outputs", "example_planes", "example_labels")


class DeviceActor:
    """An actor, with copies of its arrays on the device. On the CPU they are the same memory."""

    def __init__(self, actor: Actor, device: torch.device) -> None:
        self._host = {name: torch.from_numpy(getattr(actor, name)) for name in _SHARED_ARRAYS}
        self._stream = self._evaluated = None
        if device.type == "cuda":
            self._host = {name: tensor.pin_memory() for name, tensor in self._host.items()}
            actor = actor._replace(
                **{name: host_tensor.numpy() for name, host_tensor in self._host.items()}
            )
            self._stream, self._evaluated = torch.cuda.Stream(), torch.cuda.Event(blocking=True)
        self.actor = actor
        self._device = {name: tensor.to(device) for name, tensor in self._host.items()}
        self._ranges = create_output_ranges(device)
        self._batch_index = self._board_count = 0
        self.has_examples = False

    def get_boards(self) -> tuple[Tensor, Tensor]:
        """The planes and outputs of the present batch."""
        count = self._board_count
        return self._device["planes"][:count], self._device["outputs"][:count]

    def get_examples(self) -> tuple[Tensor, Tensor]:
        return self._device["example_planes"], self._device["example_labels"]

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def evaluate_batch(self, weights: Weights) -> None:
        planes, outputs = self.get_boards()
        if len(planes):
            outputs.copy_(compute_logits(weights, planes))
            outputs[:, :POLICY].sigmoid_().mul_(self._ranges)

    def release_batch(self) -> None:
        """Mark the point in the device's queue after which nothing reads this batch."""
        if self._evaluated is not None:
            self._evaluated.record()

    def prepare_batch(self) -> Self:
        """On a worker thread: read the last batch's outputs, and send the next batch."""
        if self._evaluated is not None:
            self._evaluated.synchronize()
        self._copy_rows(self._host, self._device, "outputs", self._board_count)
        move_index, is_second_batch = divmod(self._batch_index - 1, 2)
        if self._batch_index == 0:
            self._board_count = encode_boards(self.actor)
        else:
            step_function = play_moves if is_second_batch else propose_columns
            self._board_count = step_function(self.actor, move_index)
        self._batch_index += 1
        self._copy_rows(self._device, self._host, "planes", self._board_count)
        self.has_examples = not is_second_batch and move_index >= TRACE_LENGTH
        if self.has_examples:
            for name in "example_planes", "example_labels":
                self._copy_rows(self._device, self._host, name, len(self.actor.games))
        return self

    def _copy_rows(self, target: Weights, source: Weights, name: str, count: int) -> None:
        if self._stream is not None:
            with torch.cuda.stream(self._stream):
                target[name][:count].copy_(source[name][:count])


def stream_batches(actors: list[DeviceActor], weights: Weights) -> Generator[DeviceActor]:
    """Yield each actor when its next batch has been evaluated, without end."""
    ready_queue: SimpleQueue[Future[DeviceActor]] = SimpleQueue()
    with ThreadPoolExecutor(len(actors)) as pool:
        for actor in actors:
            pool.submit(actor.prepare_batch).add_done_callback(ready_queue.put)
        while True:
            actor = ready_queue.get().result()
            actor.evaluate_batch(weights)
            yield actor
            actor.release_batch()
            pool.submit(actor.prepare_batch).add_done_callback(ready_queue.put)
