"""Copy and call a torch module. Torch is imported only once the user has given one."""

import copy
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle
import numpy as np

from biofw.api import Array
from biofw.components.held import Held
from biofw.components.live_objects import is_module, is_tensor, objects_within

_SCRIPT, _PICKLE = b"s", b"p"


def unwrapped(module: Any) -> Any:
    """Return the module within a wrapper that spreads it over GPUs, as a run does by itself."""
    import torch

    wrappers = torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel
    return module.module if isinstance(module, wrappers) else module


def device_of(model: Any) -> str:
    """Name the device of a module's weights, or of those that a function uses."""
    tensors = filter(is_tensor, objects_within(model))
    return next((str(each.device) for each in tensors if each.device.type != "cpu"), "cpu")


def described(module: Any) -> dict[str, Any]:
    """Return what a result records of a module."""
    name = getattr(module, "original_name", type(module).__name__)
    weights = sum(each.numel() for each in module.parameters())
    return {name: {"weights": weights, "torch": str(sys.modules["torch"].__version__)}}


class HeldModule(Held):
    """A torch module, which reaches a worker on its CPU wherever it was before."""

    def _pickled(self) -> bytes:
        import torch

        stream = io.BytesIO()
        if isinstance(self.value, torch.jit.ScriptModule):
            torch.jit.save(self.value, stream)
            return _SCRIPT + stream.getvalue()
        torch.save(self.value, stream, pickle_module=cloudpickle)
        return _PICKLE + stream.getvalue()

    def _unpickled(self, content: bytes) -> Any:
        import torch

        stream = io.BytesIO(content[1:])
        if content.startswith(_SCRIPT):
            return torch.jit.load(stream, map_location="cpu")
        return torch.load(stream, map_location="cpu", weights_only=False)

    def copy(self) -> Any:
        """Return a copy of the module, which may be changed."""
        if self._read is not None:
            return self._received(self._read)
        # `deepcopy` refuses a tensor that was computed with gradients, as `weight_norm` keeps one.
        memo = {
            id(each): each.detach().clone()
            for part in self.value.modules()
            for each in vars(part).values()
            if is_tensor(each) and not each.is_leaf
        }
        return copy.deepcopy(self.value, memo)


def output_of(module: Any, call: str | None, batch: Array, device: str) -> Any:
    """Call a module on a batch, in the precision of its weights.

    Args:
        module: The module, on the device.
        call: The name of a method to call in place of the module itself.
        batch: (images, height, width, channels) scaled levels.
        device: Where the module is.
    """
    import torch

    dtypes = (each.dtype for each in module.parameters() if each.is_floating_point())
    tensor = torch.from_numpy(batch).permute(0, 3, 1, 2).contiguous()
    function = getattr(module, call) if call else module
    return function(tensor.to(device, next(dtypes, torch.float32)))


def in_eval_mode(function: Callable[[Array], Any], modules: list[Any], batch: Array) -> Any:
    """Call a function on a batch, with the modules that it uses in eval mode until it returns.

    Batch norm would otherwise learn from the test images, and keep that in the user's module.
    """
    if "torch" not in sys.modules:
        return function(batch)
    with _inference(), ExitStack() as undo:
        for module in modules:
            undo.callback(setattr, module, "training", module.training)
            module.training = False
        return function(batch)


def in_training_mode(model: Any) -> list[Any]:
    """Return the modules that a function or a module uses, and which are in training mode.

    `eval()` misses one in a plain list, or behind a replaced `forward`. A frozen one has no mode.
    """
    parts = {part for each in filter(is_module, objects_within(model)) for part in each.modules()}
    return [part for part in parts if getattr(part, "training", False)]


@contextmanager
def _inference() -> Iterator[None]:
    """Within this, torch keeps no gradients, and has one thread so that its sums keep one order."""
    import torch

    with torch.no_grad(), ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        yield


def as_arrays(value: Any) -> Any:
    """Return a tensor or an array, or each one in a list, as a new array.

    A network may write each batch's output over the last one's.
    """
    if isinstance(value, list):
        return list(map(as_arrays, value))
    if is_tensor(value):
        is_narrow = value.is_floating_point() and value.element_size() < 4
        value = (value.float() if is_narrow else value).numpy(force=True)
    return np.array(value) if hasattr(value, "__array__") else value
