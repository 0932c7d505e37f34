"""One layout of the Gazebo scenario, as `make demo-sim` runs it."""

import shutil
import statistics
import subprocess
import sys

import pytest

from robomem import Memory
from robomem.records.tasks import Task
from robomem.ros.demo.preparation import prepare
from tests.support import ros

sys.path.insert(0, str(ros.ROOT / "ros2_ws/src/robomem_sim"))
from robomem_sim.map_scoring import approach_faults, remembered_rooms, room_ious
from robomem_sim.scoring import remembered_objects, score
from robomem_sim.truth import is_saved, load_truth

pytestmark = [pytest.mark.system, pytest.mark.models]


def test_the_planner_searches_for_the_object_that_was_moved(tmp_path):
    ros.set_up()
    installers = ("gz", "micromamba", "mamba", "conda")
    if not any(map(shutil.which, installers)):
        pytest.skip("needs Gazebo Harmonic, or micromamba to fetch it")
    subprocess.run([ros.ROOT / "scripts/setup_gazebo.sh"], check=True)
    prepare()

    folder = tmp_path / "run"
    command = [ros.ROOT / "scripts/run_sim.sh", "--seed", "1", "--folder", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert is_saved(folder), done.stdout + done.stderr

    truth = load_truth(folder)
    with Memory.open(folder / "memory") as memory:
        remembered, rooms = remembered_objects(memory), remembered_rooms(memory)
        faults = [fault for _, fault in approach_faults(truth, remembered, memory)]
        people = memory.entities(kind="person")
        fetches = [task.outcome for task in memory.store.scan(Task) if task.action == "fetch"]
    result = score(truth, remembered)
    assert truth.search_ns and fetches == ["succeeded"], done.stdout
    # The robot ends 0.8 to 0.95 m off, as the table's size is estimated anew in each run.
    assert result.final_distance_m < 1.2 and abs(result.final_bearing_deg) < 20
    assert done.returncode == (0 if result.arrived else 1), done.stderr
    assert statistics.mean(room_ious(truth.rooms, rooms)) > 0.85
    assert faults.count("") > 0.8 * len(faults)
    assert result.move_reported
    assert statistics.median(result.errors_m) <= 0.15
    assert len(result.missed) < len(result.in_view) / 4
    assert sum(person.faces > 0 for person in people) == 2
    assert (folder / "run.png").stat().st_size > 10_000
    assert "Traceback" not in (folder / "nodes.log").read_text()
