"""Each `fusion` against `pcca-rbf-chi2` on LFW, from cold, on all cores. Needs BIOFW_DATA."""

import json
import tempfile

from timing import Measured, biofw, report


def cold(protocol: str, method: str) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        caches = {"BIOFW_CACHE": f"{folder}/cache", "NUMBA_CACHE_DIR": f"{folder}/numba"}
        run = biofw("run", protocol, "--method", method, "--out", folder, "--json", **caches)
    name, figure = next(iter(json.loads(run.output)["results"][0]["metrics"].items()))
    print(f"{protocol}, {method}: {run.seconds:.0f} s, {name} {figure['mean']:.2%}", flush=True)
    return run


if __name__ == "__main__":
    peer = cold("lfw-restricted", "pcca-rbf-chi2")
    for protocol in ("lfw-restricted", "viper-316"):
        fusion = cold(protocol, "fusion")
        report("times as long as pcca-rbf-chi2", fusion.seconds / peer.seconds, at_most=20)
        report("peak memory of all processes, in GB", fusion.gigabytes, at_most=8)
