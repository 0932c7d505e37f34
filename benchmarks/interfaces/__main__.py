"""Times every operator and command in every front end, at three sizes, with the real models.

    python -m benchmarks.interfaces [--sizes small 1x 10x] [--through python cli ...] [--rows REGEX]

The memories are those of `benchmarks/egolife.py`, and each front end gets a copy. A time that grows
more than tenfold from 1x to 10x grows faster than its input. `ingest` and `import` add the same
1,000 lines at each size. `consolidate` has other work at 10x: there every note recurs, and so
becomes a routine, while three days hold none.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks import egolife
from benchmarks.interfaces import cases, front_ends, timing

FRONT_ENDS = ("python", "cli", "ros", "mcp", "viewer")


def over_ros(folder, scratch, rows):
    out = scratch / "ros.json"
    script = 'exec "$ROBOMEM_PYTHON" -m benchmarks.interfaces.over_ros "$@"'
    isolated = [egolife.ROOT / "scripts" / "ros_isolated.sh", "sh", "-c", script, "sh"]
    if subprocess.run([*isolated, folder, rows, out], cwd=egolife.ROOT).returncode:
        return {"every row": {"failed": "ROS did not start; `scripts/setup_ros.sh` installs it"}}
    return json.loads(out.read_text())


def measure(front_end, size, rows, clock):
    source = egolife.ready(size)
    with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
        folder = shutil.copytree(source, Path(scratch, "memory"))
        if front_end == "ros":
            return over_ros(folder, Path(scratch), rows)
        with getattr(front_ends, front_end)(folder, Path(scratch)) as offered:
            return {c.row: timing.measure(c, clock) for c in offered if re.search(rows, c.row)}


def ratio(by_size):
    one, ten = (by_size.get(size, {}).get("ms") for size in ("1x", "10x"))
    return ten / one if one and ten else None


def show(front_end, table, sizes):
    """Worst ratio first. The last column is the result at the largest size."""
    print(f"\n{front_end + ', ms':34}{''.join(f'{size:>10}' for size in sizes)}   10x/1x")
    for row, by_size in sorted(table.items(), key=lambda item: -(ratio(item[1]) or 0)):
        cells = (by_size.get(size, {}) for size in sizes)
        times = "".join(f"{cell['ms']:10.1f}" if "ms" in cell else f"{'-':>10}" for cell in cells)
        failures = [f"FAILED at {s}: {c['failed']}" for s, c in by_size.items() if "failed" in c]
        growth, last = ratio(by_size), list(by_size.values())[-1]
        note = failures[-1] if failures else last["result"] or ""
        flag = "  (over tenfold)" if growth and growth > egolife.COPIES else ""
        print(f"{row:34}{times}{f'{growth:.1f}' if growth else '-':>9}  {note}{flag}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", nargs="+", choices=egolife.SIZES, default=egolife.SIZES)
    parser.add_argument("--through", nargs="+", choices=FRONT_ENDS, default=FRONT_ENDS)
    parser.add_argument("--rows", default="", metavar="REGEX", help="only the rows that match")
    parser.add_argument("--cpu", action="store_true", help="CPU time; only for python and cli")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    if arguments.cpu and not {"python", "cli"}.issuperset(arguments.through):
        parser.error("--cpu cannot see into a server; add --through python cli")
    clock, results = timing.cpu_s if arguments.cpu else time.perf_counter, {}
    egolife.ready(max(arguments.sizes, key=egolife.SIZES.index))
    for front_end in arguments.through:
        table = results[front_end] = {}
        for size in arguments.sizes:
            for row, cell in measure(front_end, size, arguments.rows, clock).items():
                table.setdefault(row, {})[size] = cell
        show(front_end, table, arguments.sizes)
        if arguments.out:
            arguments.out.write_text(json.dumps(results, indent=1))
    print("\nNot timed here:", "; ".join(f"{n} ({why})" for n, why in cases.NOT_TIMED.items()))
    cells = (c for table in results.values() for row in table.values() for c in row.values())
    if failures := sum("failed" in cell for cell in cells):
        raise SystemExit(f"{failures} calls failed")


if __name__ == "__main__":
    main()
