"""A whole fit against n3fit, on the same FK tables: time per replica and epoch, start-up and memory.

    python benchmarks/fit.py WORK RUNCARD THEORY [--replicas N]

RUNCARD is in n3fit's form, and its t0 set is on LHAPDF_DATA_PATH. THEORY has the grids or FK tables. n3fit trains 32
replicas at once for 300 epochs, of which the last 200 are timed. gridtool's figure is that of its whole fit, with
compilation, validation, checkpoints and replacement replicas. Run it on idle cores.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import n3fit_peer


def gridtool(*arguments: object) -> tuple[dict, float, float, int]:
    """A command's JSON, the seconds until training began and until the end, and the peak memory in bytes."""
    command = [sys.executable, "-m", "gridtool", *map(str, arguments), "--force", "--json"]
    start, began = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            print(line, end="", file=sys.stderr)
            if not began and "have started" in line:
                began = time.perf_counter() - start
        result = json.load(process.stdout)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    return result, began, time.perf_counter() - start, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("work", "runcard", "theory"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--replicas", type=int, default=100)
    options = parser.parse_args()
    work, inputs = options.work, (options.runcard, "--theory", options.theory)

    gridtool("theory", "build", *inputs, "-o", work / "theory")
    setup = n3fit_peer.prepare(work / "n3fit", work / "theory", options.runcard)
    peer = n3fit_peer.run(work / "n3fit", replicas=32, epochs=300, cores=os.cpu_count())
    ours, began, total, peak = gridtool("fit", *inputs, "-o", work / "global", "--replicas", options.replicas)

    step = ours["train_seconds"] / ours["replica_epochs"]
    print(f"{'':10}{'us per replica and epoch':>26}{'start-up, s':>14}{'peak, GB':>10}")
    for name, seconds, start, memory in (
        ("n3fit", peer.epoch_seconds, setup + peer.startup_seconds, peer.peak_bytes),
        ("gridtool", step, began, peak),
    ):
        print(f"{name:10}{1e6 * seconds:26.0f}{start:14.1f}{memory / 1e9:10.2f}")
    print(
        f"gridtool is {peer.epoch_seconds / step:.0f} times as fast. Its whole command took {total:.0f} s: {ours}"
    )


if __name__ == "__main__":
    main()
