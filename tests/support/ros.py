"""Runs the checks in tests/ros/live, which need ROS's Python and a network of their own."""

import os
import platform
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
_WHEELS = ("Linux", "x86_64")
_RUN = """
for name in $1; do source "$ROBOMEM_WORKSPACE/stand-ins/$name/install/local_setup.bash"; done
# Humble always checks the types of a message's fields, and Jazzy only with this variable.
export XDG_STATE_HOME=$2 ROS_PYTHON_CHECK_FIELDS=1
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec "$ROBOMEM_PYTHON" -m pytest -p no:cacheprovider "${@:3}"
"""
#: A ROS from apt can be imported by any Python of its version. Make the wheels so too.
_LIKE_APT = """
if [[ -n $ROBOMEM_ROS_WHEELS ]]; then
  export PYTHONPATH=$PYTHONPATH:$(echo "${ROBOMEM_PYTHON%/bin/*}"/lib/python*/site-packages)
  export LD_LIBRARY_PATH=$("$ROBOMEM_PYTHON" -c 'import os; print(os.environ["LD_LIBRARY_PATH"])')
fi
"""


def set_up():
    """Build what is missing or stale; skip where there can be no ROS."""
    if "ROS_DISTRO" not in os.environ and (platform.system(), platform.machine()) != _WHEELS:
        pytest.skip("no ROS is sourced, and the ROS wheels are for x86-64 Linux")
    headers = Path(sysconfig.get_path("include"), "Python.h")
    if not (shutil.which("c++") and shutil.which("make") and headers.exists()):
        pytest.skip("building ROS interfaces needs a C++ compiler, make and Python's headers")
    _succeed([ROOT / "scripts/setup_ros.sh", "--for-tests"])


def run_checks(checks, folder, stand_ins=(), shared_network=False, domain=None, like_apt=False):
    """`stand_ins` name the folders of tests/ros/interfaces whose messages are to be importable."""
    isolated = ["env", f"ROBOMEM_DOMAIN_ID={domain or ''}", ROOT / "scripts/ros_isolated.sh"]
    isolated += ["--shared-network"] * shared_network
    options = ["-q", f"--basetemp={folder / 'live'}", f"tests/ros/live/{checks}"]
    arguments = [" ".join(stand_ins), folder / "state", *options]
    output = _succeed([*isolated, "bash", "-c", _LIKE_APT * like_apt + _RUN, "bash", *arguments])
    if " skipped" in output.splitlines()[-1]:
        pytest.skip(output)


def run_as_user(workspace, *command):
    """Run a build tool in another workspace, with this checkout's ROS sourced."""
    script = f'unset PYTHONPATH; source "$0"; {_LIKE_APT} exec "$@"'
    return _succeed(["bash", "-c", script, ROOT / "build/ros/setup.bash", *command], workspace)


def _succeed(command, folder=ROOT):
    done = subprocess.run(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode:
        pytest.fail(done.stdout, pytrace=False)
    return done.stdout
