"""`python -m robomem_sim NODE [--ros-args ...]` runs one of the package's nodes."""

import contextlib
import importlib
import sys

from robomem.records.errors import BadInput, RobomemError


def main() -> int:
    if sys.argv[1] == "parameter_bridge":
        # Gazebo's libraries need a newer C++ runtime than ROS's would load.
        importlib.import_module("robomem_sim.transport")
    import rclpy

    rclpy.init()
    try:
        importlib.import_module(f"robomem_sim.{sys.argv[1]}").main()
    except RobomemError as error:
        print(f"robomem_sim: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except Exception:
        if rclpy.ok():  # Ctrl-C shuts ROS down at once, which fails any call that is under way.
            raise
    return 0


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main())
