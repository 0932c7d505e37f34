"""The child process of a conversion. It imports only the standard library before the job."""

import json
import pkgutil
import sys
from pathlib import Path


def run(job: str) -> None:
    function, source, target, arguments = json.loads(job)
    try:
        pkgutil.resolve_name(function)(Path(source), Path(target), **arguments)
    except Exception as error:  # The parent reports the last line.
        sys.exit(f"\n{type(error).__name__}: {' '.join(str(error).split())[:300]}")


if __name__ == "__main__":
    run(sys.argv[1])
