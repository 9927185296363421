"""Evaluate biometric algorithms under standard protocols.

The public names load on first use, so that `import biofw` imports no numerical library.
"""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

from biofw.api import InputError

if TYPE_CHECKING:
    from biofw import metrics
    from biofw.arrays.evaluating import evaluate
    from biofw.auditing.of_results import audit
    from biofw.components.adapters.network import Network
    from biofw.entries.importing import import_scores
    from biofw.entries.trial_list import write_trials
    from biofw.models.file import load_model
    from biofw.models.training import train
    from biofw.results.comparison import compare
    from biofw.results.folder import load
    from biofw.results.leaderboard import leaderboard
    from biofw.results.table import table
    from biofw.running import run
    from biofw.scores.fusing.fusion import fuse
    from biofw.settings.create import create

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "Network",
    "audit",
    "compare",
    "create",
    "evaluate",
    "fuse",
    "import_scores",
    "leaderboard",
    "load",
    "load_model",
    "metrics",
    "run",
    "table",
    "train",
    "write_trials",
]

WORKER_OPTION = "biofw-worker"
"""Python's -X option that tells a worker process from the user's own."""
_IMPORTED_AT = time.time()
_HOMES = {
    "Network": "biofw.components.adapters.network",
    "audit": "biofw.auditing.of_results",
    "create": "biofw.settings.create",
    "compare": "biofw.results.comparison",
    "evaluate": "biofw.arrays.evaluating",
    "fuse": "biofw.scores.fusing.fusion",
    "import_scores": "biofw.entries.importing",
    "leaderboard": "biofw.results.leaderboard",
    "load": "biofw.results.folder",
    "load_model": "biofw.models.file",
    "run": "biofw.running",
    "table": "biofw.results.table",
    "train": "biofw.models.training",
    "write_trials": "biofw.entries.trial_list",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("biofw.metrics")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'biofw' has no attribute {name!r}")
