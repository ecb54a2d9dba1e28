"""torch.compile, for work long enough to amortise it. The network is not wrapped, so weights keep their names."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_leaves

from crackbench.models.flops import count_flops

logger = logging.getLogger(__name__)

NetworkFunction = Callable[..., Any]  # Takes the network, then its arguments.

# By device type. A CPU spends its time inside convolutions, where compiled code is no faster, so `auto` omits it.
MIN_COMPILED_FLOPS = {"cuda": 2e16}
TRAINING_FLOPS_FACTOR = 5  # A training step takes longer to compile, and gains less.


def forward(network: nn.Module, images: Tensor) -> Any:
    return network(images)


class CompileDispatcher:
    """Calls a network's functions. It decides by counted work, never by a clock, so that a run is reproducible."""

    def __init__(self) -> None:
        self.expected_pixels = 0.0  # Over all passes of the current job.
        self.fixed = False
        self.flops_per_pixel: dict[str, float] = {}
        self.functions: dict[tuple[Any, ...], Callable[..., Any]] = {}
        self.outcomes: dict[str, str] = {}  # For each function: "compiled", or why it runs eagerly.

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled functions are bound to one network, so a copy starts empty."""
        return CompileDispatcher, ()

    @contextmanager
    def expect_pixels(self, count: float, fixed: bool = False) -> Iterator[None]:
        """Declare the size of the job within the block. With `fixed`, nested declarations have no effect."""
        previous = self.expected_pixels, self.fixed
        if not self.fixed:
            self.expected_pixels, self.fixed = count, fixed
        try:
            yield
        finally:
            self.expected_pixels, self.fixed = previous

    def call(
        self, function: NetworkFunction, network: nn.Module, arguments: Sequence[Any], mode: str, cuda_graph: bool
    ) -> Any:
        """Return `function(network, *arguments)`. With `cuda_graph`, the next call overwrites the outputs."""
        eager, name = partial(function, network), function.__name__
        if not self._should_compile(function, network, arguments, mode):
            return eager(*arguments)
        key = (name, network.training, *(getattr(argument, "shape", argument) for argument in arguments))
        if key not in self.functions:
            compiled = torch.compile(eager, mode="reduce-overhead" if cuda_graph else "default", dynamic=False)
            label = f"{name}, {'training' if network.training else 'inference'}"
            try:
                _run_trial_pass(compiled, network, arguments)
                self.functions[key], self.outcomes[label] = compiled, "compiled"
            except Exception as error:  # Compilers fail with many types, and the eager call repeats any real fault.
                if mode == "always" or isinstance(error, torch.OutOfMemoryError):
                    raise
                cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
                logger.warning("torch.compile failed for %s, which runs eagerly: %s", label, cause)
                self.functions[key], self.outcomes[label] = eager, f"eager after {cause}"
        if cuda_graph:
            torch.compiler.cudagraph_mark_step_begin()
        return self.functions[key](*arguments)

    def _should_compile(
        self, function: NetworkFunction, network: nn.Module, arguments: Sequence[Any], mode: str
    ) -> bool:
        if mode == "never" or not self.expected_pixels or torch.compiler.is_compiling():
            return False
        if mode == "always":
            return True
        if (min_flops := MIN_COMPILED_FLOPS.get(arguments[0].device.type)) is None:
            return False
        if (name := function.__name__) not in self.flops_per_pixel:
            self.flops_per_pixel[name] = _count_flops_per_pixel(partial(function, deepcopy(network)), arguments)
        return self.flops_per_pixel[name] * self.expected_pixels >= min_flops * (
            TRAINING_FLOPS_FACTOR if network.training else 1
        )


def _count_flops_per_pixel(function: Callable[..., Any], arguments: Sequence[Any]) -> float:
    """Fake tensors cost no arithmetic. Pass a copy of the network: batch norm and autocast record the pass."""
    try:
        with FakeTensorMode(allow_non_fake_inputs=True):
            return count_flops(lambda: function(*arguments)) / arguments[0][:, 0].numel()
    except RuntimeError:  # The network branches on tensor values, so it would not compile well either.
        return 0


def _run_trial_pass(function: Callable[..., Any], network: nn.Module, arguments: Sequence[Any]) -> None:
    """The backward pass is compiled at its first use, so run both passes now, and undo their side effects."""
    buffers = [buffer.clone() for buffer in network.buffers()] if network.training else []
    inputs = [a.detach().requires_grad_(a.requires_grad) if isinstance(a, Tensor) else a for a in arguments]
    with torch.random.fork_rng([inputs[0].device] if inputs[0].is_cuda else []):
        try:
            outputs = [output.sum() for output in tree_leaves(function(*inputs)) if output.requires_grad]
            if outputs:
                torch.autograd.grad(outputs, [p for p in network.parameters() if p.requires_grad], allow_unused=True)
        finally:
            for buffer, saved in zip(network.buffers(), buffers, strict=False):
                buffer.data.copy_(saved)
