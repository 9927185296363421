"""Copy and call a torch module. Torch is imported only once the user has given one."""

import copy
import io
import sys
from typing import Any

import cloudpickle

from biofw.api import Array
from biofw.components.held import Held

_SCRIPT, _PICKLE = b"s", b"p"


def is_module(value: Any) -> bool:
    """Tell whether a value is a torch module, which it cannot be before torch is imported."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def unwrapped(module: Any) -> Any:
    """Return the module within a wrapper that spreads it over GPUs, as a run does by itself."""
    import torch

    wrappers = torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel
    return module.module if isinstance(module, wrappers) else module


def device_of(module: Any) -> str:
    """Name the device that a module's weights are on."""
    return next((str(each.device) for each in (*module.parameters(), *module.buffers())), "cpu")


def described(module: Any) -> dict[str, Any]:
    """Return what a result records of a module."""
    name = getattr(module, "original_name", type(module).__name__)
    weights = sum(each.numel() for each in module.parameters())
    return {name: {"weights": weights, "torch": str(sys.modules["torch"].__version__)}}


class HeldModule(Held):
    """A torch module, which reaches a worker on its CPU wherever it was before."""

    def dumps(self) -> bytes:
        import torch

        stream = io.BytesIO()
        if isinstance(self.value, torch.jit.ScriptModule):
            torch.jit.save(self.value, stream)
            return _SCRIPT + stream.getvalue()
        torch.save(self.value, stream, pickle_module=cloudpickle)
        return _PICKLE + stream.getvalue()

    def loads(self, content: bytes) -> Any:
        import torch

        stream = io.BytesIO(content[1:])
        if content.startswith(_SCRIPT):
            return torch.jit.load(stream, map_location="cpu")
        return torch.load(stream, map_location="cpu", weights_only=False)

    def _copied(self) -> Any:
        import torch

        # `deepcopy` refuses a tensor that was computed with gradients, as `weight_norm` keeps one.
        memo = {
            id(each): each.detach().clone()
            for part in self.value.modules()
            for each in vars(part).values()
            if isinstance(each, torch.Tensor) and not each.is_leaf
        }
        return copy.deepcopy(self.value, memo)


def output_of(module: Any, call: str | None, batch: Array, device: str) -> Any:
    """Call a module without gradients, on one thread so that its sums keep one order.

    Args:
        module: The module, in eval mode and on the device.
        call: The name of a method to call in place of the module itself.
        batch: (images, height, width, channels) scaled levels.
        device: Where the module is.
    """
    import torch

    dtypes = (each.dtype for each in module.parameters() if each.is_floating_point())
    tensor = torch.from_numpy(batch).permute(0, 3, 1, 2).contiguous()
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.no_grad():
            function = getattr(module, call) if call else module
            return function(tensor.to(device, next(dtypes, torch.float32)))
    finally:
        torch.set_num_threads(threads)


def without_tensors(value: Any) -> Any:
    """Return a tensor, or each one in a list, as an array. Anything else stays as it is."""
    if isinstance(value, list):
        return list(map(without_tensors, value))
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return value
    is_narrow = value.is_floating_point() and value.element_size() < 4
    return (value.float() if is_narrow else value).numpy(force=True)
