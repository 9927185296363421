"""Run import-linter on contracts written from the folders, so that no list can go stale."""

import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
PUBLIC = {"api", "data", "metrics", "numerics", "testing"}

CONTRACTS = """
[importlinter]
root_packages = biofw{plugins}

[importlinter:contract:engine]
name = The engine imports no plugin
type = forbidden
source_modules = biofw
forbidden_modules = {plugins}

[importlinter:contract:independence]
name = No plugin imports another
type = independence
modules = {plugins}

[importlinter:contract:public]
name = Plugins import only the public modules
type = forbidden
allow_indirect_imports = true
source_modules = {plugins}
forbidden_modules = {private}
"""


def lines(folder: str, prefix: str = "", without: set[str] | None = None) -> str:
    names = {module.name for module in pkgutil.iter_modules([ROOT / folder])} - (without or set())
    return "".join(f"\n    {prefix}{name}" for name in sorted(names))


with tempfile.TemporaryDirectory() as folder:
    config = Path(folder, "contracts.ini")
    config.write_text(
        CONTRACTS.format(plugins=lines("plugins"), private=lines("biofw", "biofw.", PUBLIC))
    )
    linter = Path(sys.executable).with_name("lint-imports")
    sys.exit(subprocess.call([linter, "--no-cache", "--config", config], cwd=ROOT))
