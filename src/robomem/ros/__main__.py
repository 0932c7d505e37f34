"""Runs one node: `python -m robomem.ros NODE [--ros-args ...]`."""

import importlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

from robomem.records.errors import BadInput, RobomemError
from robomem.ros.dds import profile_variables

NODES = ("vision", "hearing", "transcripts", "memory", "reasoner")
#: How long a node may keep working after Ctrl-C. The launch file waits a little longer.
_GRACE_S = 50.0


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in NODES:
        print(f"usage: python -m robomem.ros {{{','.join(NODES)}}}", file=sys.stderr)
        return 2
    # Use our own signal handlers, since rclpy's would shut the context down at once and lose the
    # last percepts. Install them before the slow imports, so that an early Ctrl-C prints no
    # traceback.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        _run(arguments[0], arguments[1:], signals)
    except RobomemError as error:
        print(f"robomem {arguments[0]}: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    return 0


def _shipped_dds_profile() -> Path | None:
    from ament_index_python import PackageNotFoundError, get_package_share_directory

    try:
        return Path(get_package_share_directory("robomem"), "launch/fastdds.xml")
    except PackageNotFoundError:  # The nodes also run from a plain `pip install`.
        return None


def _run(name: str, ros_arguments: list[str], signals: list[int]) -> None:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    node_class = getattr(
        importlib.import_module(f"robomem.ros.nodes.{name}"), f"{name.title()}Node"
    )
    os.environ.update(profile_variables(os.environ, _shipped_dds_profile()))
    rclpy.init(args=[name, *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        node.start()
        while not signals and node.working and not node.stopping.is_set():
            node.spin_once(0.1)
        if not node.stopping.is_set():
            node.trigger_shutdown()
        deadline = time.monotonic() + _GRACE_S
        # A node that is still loading its models has no data to flush, so do not wait for it.
        while node.ready.is_set() and node.working and time.monotonic() < deadline:
            node.spin_once(0.05)
        node.log_counts()
        executor.shutdown()
        node.destroy_node()
    finally:
        rclpy.shutdown()
    if node.failure:
        raise node.failure


if __name__ == "__main__":
    status = main(sys.argv[1:])
    if threading.active_count() > 1:
        # Skip Python's clean-up, which would crash by unloading native libraries that a thread is
        # still using.
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
