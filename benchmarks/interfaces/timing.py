"""Times one call."""

import resource
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

_MAX_RUNS, _ENOUGH_S = 7, 1.0


class Case(NamedTuple):
    row: str
    #: Takes the number of the run, and returns a few words on the result.
    call: Callable[[int], str]
    #: A call that changes the memory runs once, and so also pays for any model that it loads.
    is_repeatable: bool = True


def cpu_s():
    """Of this process and the children that have ended, so not of a server that still runs."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(case, clock=time.perf_counter):
    """The median of a few runs. The first run loads models and fills caches, and is left out."""
    times_s = []
    try:
        for number in range(1 + _MAX_RUNS if case.is_repeatable else 1):
            started = clock()
            result = case.call(number)
            times_s.append(clock() - started)
            if sum(times_s[1:]) > _ENOUGH_S:
                break
    except Exception as error:  # One failure must not cost the rest of the table.
        return {"failed": f"{type(error).__name__}: {error}"[:300]}
    return {"ms": round(1000 * statistics.median(times_s[1:] or times_s), 2), "result": result}
