import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_wheel_alone_runs_the_demo_and_its_methods_differ(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(unpacked := tmp_path / "unpacked")
    packages = {folder.name for folder in (ROOT / "plugins").glob("*/biofw_*")}
    assert packages <= {folder.name for folder in unpacked.iterdir()}

    def biofw(*arguments):
        command = [sys.executable, "-m", "biofw", *arguments, "--json"]
        environment = {**os.environ, "PYTHONPATH": str(unpacked)}
        return json.loads(subprocess.check_output(command, env=environment))

    assert Path(biofw("show", "demo")[0]["origin"]).is_relative_to(unpacked)
    demo = biofw("run", "demo")
    accuracies = [result["metrics"]["accuracy"]["mean"] for result in demo["results"]]
    assert demo["synthetic"]
    assert min(accuracies) < 0.8 and 0.9 < max(accuracies) < 1
