"""py_trees behaviours for planners. They need the extra `behaviours`.

No tick blocks. A behaviour that is interrupted cancels its goal, and one that fails says why in its
`feedback_message`. Give the tree an rclpy node with `tree.setup(node=node)`, and keep it spinning.
`docs/behaviour-trees.md` has an example.
"""

import sys
from importlib.util import find_spec

if find_spec("py_trees") is None:
    _COMMAND = f"{sys.executable} -m pip install 'robomem[behaviours]'"
    raise ModuleNotFoundError(f"the behaviours need the behaviours extra: {_COMMAND}")

from robomem.ros.behaviours.navigation import Navigate
from robomem.ros.behaviours.questions import Ask, Find, WaitFor
from robomem.ros.behaviours.reports import ReportOutcome, ReportTask
from robomem.ros.behaviours.search import Search

__all__ = ["Ask", "Find", "Navigate", "ReportOutcome", "ReportTask", "Search", "WaitFor"]
