"""A fresh clone in a user's workspace, with the standard ROS tools and none of our scripts."""

import json
import shutil
import subprocess

import pytest

from tests.support import ros

pytestmark = pytest.mark.system

PACKAGES = ["robomem", "robomem_msgs", "robomem_sim"]
#: rosdep finds a workspace's packages with this function, and looks up every other dependency.
_AS_ROSDEP = """
import json
from catkin_pkg.packages import find_packages
packages = find_packages("src").values()
kinds = ("build_depends", "buildtool_depends", "exec_depends")
print(json.dumps({p.name: [d.name for k in kinds for d in getattr(p, k)] for p in packages}))
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    ros.set_up()
    folder = tmp_path_factory.mktemp("workspace")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ros.ROOT, text=True).split("\0")[:-1]:
        if (ros.ROOT / name).exists():
            copy = folder / "src/robomem" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ros.ROOT / name, copy, follow_symlinks=False)
    yield folder
    shutil.rmtree(folder)  # It holds a gigabyte.


def test_rosdep_finds_our_packages_and_no_others(workspace):
    depends = json.loads(ros.run_as_user(workspace, "python", "-c", _AS_ROSDEP))
    assert sorted(depends) == PACKAGES
    assert "robomem_msgs" in depends["robomem"]
    assert not [key for keys in depends.values() for key in keys if key.startswith("ros_gz")]


def test_the_nodes_start_from_a_plain_symlink_install(workspace, tmp_path, monkeypatch):
    """The interfaces take minutes to build, so they come from this checkout's own build."""
    build = ["colcon", "build", "--symlink-install", "--packages-ignore", "robomem_msgs"]
    printed = ros.run_as_user(workspace, *build)
    assert "unknown package" not in printed and "ERROR" not in printed
    built = {path.parent.name for path in workspace.glob("install/*/share")}
    assert built == {"robomem", "robomem_sim"}
    for program in ("robomem/lib/robomem/vision", "robomem_sim/lib/robomem_sim/stage"):
        assert (workspace / "install" / program).is_symlink()
        assert shutil.which(workspace / "install" / program)
    monkeypatch.setenv("ROBOMEM_TEST_WORKSPACE", str(workspace))
    ros.run_checks("check_installed_nodes.py", tmp_path, like_apt=True)
