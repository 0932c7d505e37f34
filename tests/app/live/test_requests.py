from robomem.app.live.recording_state import recording_state
from robomem.app.live.requests import is_paused_by_user, pause_for_planner


def test_a_planner_cannot_take_over_a_users_pause(memory):
    memory.pause()
    pause_for_planner(memory)
    assert is_paused_by_user(memory)


def test_a_user_takes_over_a_planners_pause(memory):
    pause_for_planner(memory)
    assert recording_state(memory).paused
    assert not is_paused_by_user(memory)
    memory.pause()
    assert is_paused_by_user(memory)
    memory.resume()
    assert not is_paused_by_user(memory)
