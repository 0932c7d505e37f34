from datetime import timedelta

import pytest

from robomem.app.background.steady_clock import SteadyClock
from robomem.app.ingestion.recorder import Recorder
from robomem.memory import corrections
from robomem.privacy.erasure import forgetting
from robomem.records import times
from robomem.records.episodes import Episode
from robomem.records.observations import Sighting, Utterance
from robomem.records.times import now, to_ns
from robomem.store import privacy_rules
from robomem.store.current_time import simulation_start
from tests.support.guarded import ingest_lines, line, said
from tests.support.memories import at
from tests.support.percepts import face, looks, ns, speech, view

DAY_S = 86_400


def test_a_recording_loses_nothing_and_no_interval_spans_a_jump(open_memory):
    memory, starts = open_memory(), (0, -3600, 400 * DAY_S, 20)
    recorder = Recorder(memory.write_path, "live")
    for start in starts:
        for t in looks(start, start + 2):
            recorder.add(view(t, faces=[face("ana", t)], robot_xy=(0, 0)))
        recorder.add(speech("bo", start, f"At {start}."))
    recorder.finish()
    store, starts = memory.store, sorted(starts)
    assert [each.text for each in store.select(Utterance)] == [f"At {t}." for t in starts]
    seen = store.select(Sighting)
    assert [(each.time, each.end) for each in seen] == [(at(t), at(t + 1.5)) for t in starts]
    assert len({each.entity_id for each in seen}) == 1
    assert all((r.last_time - r.time).total_seconds() < 60 for r in store.scan())
    assert not any(episode.open for episode in store.scan(Episode))


def test_the_later_correction_wins_and_a_pause_holds_when_the_clock_goes_back(
    open_memory, monkeypatch
):
    memory = open_memory()
    ingest_lines(memory, said(0, "Ana", "Hi."))
    memory.rename("Ana", "Anna")
    memory.pause()
    for module in (corrections, privacy_rules):
        monkeypatch.setattr(module, "now", lambda: at(-DAY_S))
    assert memory.rename("Ana", "Hannah").name == "Hannah"
    Recorder(memory.write_path, "live").add(speech("bo", -DAY_S), ns(-DAY_S))
    assert len(memory.store.select(Utterance)) == 1
    assert not memory.resume().paused


def test_erasing_what_a_wrong_clock_dated_ahead_does_not_stop_recording(
    open_memory, monkeypatch, caplog
):
    memory, ahead = open_memory(), now() + timedelta(days=400)
    memory.remember("Misdated.", at=ahead)
    assert "dated in the future" in caplog.text
    assert memory.forget_between(now()).erased["note"] == 1
    assert memory.remember("On time.")
    monkeypatch.setattr(forgetting, "now", lambda: ahead)
    memory.forget_between(at())
    assert memory.remember("On time again.")


def kettle(time, place, name="kettle"):
    return {**line(0, "sighting", name=name, place=place), "time": time.isoformat()}


@pytest.mark.parametrize("days_ahead", [0.1, 3, 20_000])
def test_a_record_dated_ahead_neither_moves_the_present_nor_answers(open_memory, days_ahead):
    memory, today = open_memory(), now()
    ahead = today + timedelta(days=days_ahead)
    assert not ingest_lines(memory, kettle(today - timedelta(days=1), "pantry")).warnings
    summary = ingest_lines(memory, kettle(ahead, "loft"), kettle(ahead, "loft", "trunk"))
    assert "2 lines are dated in the future" in summary.warnings[0]
    answer = memory.where("kettle")
    assert (answer.place, answer.age_s) == ("pantry", pytest.approx(DAY_S, rel=0.01))
    assert "future" in memory.where("trunk").notice
    assert memory.where("kettle", at=ahead).place == "loft"
    assert len(memory.entities("object")) == 2 and memory.show("trunk")
    erased = memory.forget_between("yesterday", "yesterday")
    assert (erased.until < now(), erased.erased["sighting"]) == (True, 1)


def test_a_clock_that_is_a_little_fast_is_believed(open_memory):
    memory = open_memory()
    assert not ingest_lines(memory, kettle(now() + timedelta(minutes=2), "loft")).warnings
    assert memory.where("kettle").place == "loft"


def test_a_clock_that_was_never_set_hides_nothing(open_memory, monkeypatch):
    memory = open_memory()
    monkeypatch.setattr(times, "now", lambda: times.EPOCH + timedelta(hours=1))
    assert not ingest_lines(memory, kettle(at(), "pantry")).warnings
    assert memory.where("kettle").place == "pantry"


def test_a_fast_simulation_carries_the_present_along(open_memory):
    memory, simulated = open_memory(), now() + timedelta(hours=3)
    recorder = Recorder(memory.write_path, "live")
    # The last step is a jump of ten days, which must not count as simulated time.
    for minutes in (*range(-180, 1, 10), 10 * 24 * 60):
        recorder.tick(to_ns(simulated + timedelta(minutes=minutes)))
    ingest_lines(memory, kettle(simulated, "pantry"), kettle(simulated + timedelta(days=9), "loft"))
    assert memory.where("kettle").place == "pantry"
    assert simulation_start(memory.store) == simulated


def test_upkeep_believes_a_jump_ahead_only_after_a_day():
    readings = {"wall": 0, "steady": 0}
    clock = SteadyClock(lambda: ns(readings["wall"]), lambda: readings["steady"] * 10**9)
    for steady, wall, expected in [
        (10, 10, 10),
        (20, 900 * DAY_S, 20),
        (30, 30, 30),
        (40, -500, -500),
        (50, 9 * DAY_S, -490),
        (50 + DAY_S, 10 * DAY_S, 10 * DAY_S),
    ]:
        readings.update(wall=wall, steady=steady)
        assert clock.now() == at(expected)


def test_an_end_in_the_future_does_not_make_an_old_sighting_fresh(open_memory):
    memory, today = open_memory(), now()
    end = (today + timedelta(days=9000)).isoformat()
    summary = ingest_lines(memory, {**kettle(today - timedelta(days=2), "loft"), "end": end})
    assert '"end"' in summary.warnings[0]
    assert memory.where("kettle").age_s == pytest.approx(2 * DAY_S, rel=0.01)
