"""The entry point of a conversion's child process. It needs only the standard library."""

import json
import pkgutil
import sys
from pathlib import Path


def run(job: str) -> None:
    function, source, target, arguments = json.loads(job)
    try:
        pkgutil.resolve_name(function)(Path(source), Path(target), **arguments)
    except Exception as error:
        # Put the error on one last line, which is all that the parent process reports.
        sys.exit(f"\n{type(error).__name__}: {' '.join(str(error).split())[:300]}")


if __name__ == "__main__":
    run(sys.argv[1])
