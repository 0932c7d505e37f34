"""The demo's command line: `prepare` fetches the models, and `run FOLDER` needs ROS sourced."""

import argparse
import logging
import sys
from pathlib import Path

from robomem.records.errors import BadInput, RobomemError


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m robomem.ros.demo")
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("prepare", help="fetch the models and stage the recording; needs no ROS")
    run = steps.add_parser("run", help="play the recording through the nodes, and ask")
    run.add_argument("folder", type=Path, help="gets a new folder for the memory and the log")
    arguments = parser.parse_args()
    log = logging.getLogger("robomem")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        if arguments.step == "prepare":
            from robomem.ros.demo.preparation import prepare

            prepare()
            return 0
        from robomem.ros.demo.run import run_demo

        return 0 if run_demo(arguments.folder) else 1
    except RobomemError as error:
        log.error("robomem: %s", error)
        return 2 if isinstance(error, BadInput) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
