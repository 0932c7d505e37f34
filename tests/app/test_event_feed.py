from robomem.app.event_feed import EventFeed
from robomem.records.facts import Fact
from tests.support.memories import at
from tests.support.percepts import face, looks, record, speech, thing, view


def kinds(feed):
    return [event.kind for event in feed.poll()]


def test_a_person_arrives_once_a_visit_and_again_on_getting_a_name(store):
    feed = EventFeed(store)
    record(store, [view(t, faces=[face("ana", t)]) for t in looks(0, 6)])
    assert kinds(feed) == ["stranger"]
    record(store, [view(t, faces=[face("ana", t, talking=(21, 24))]) for t in looks(20, 25)])
    assert kinds(feed) == []
    record(
        store,
        [view(t, faces=[face("ana", t, talking=(31, 34))]) for t in looks(30, 35)],
        speech("ana", 31, "I'm Ana."),
    )
    assert [event.text for event in feed.poll()] == ["Ana is here."]
    record(store, speech("ana", 500))
    assert kinds(feed) == ["person_recognised"]


def test_objects_and_facts_are_told_once_and_the_past_not_at_all(store):
    def visit(start, *things, depth_m=3.0):
        record(store, [view(t, things, depth_m=depth_m) for t in looks(start, start + 5)])

    old = Fact(id="old", time=at(), kind="attribute", text="Old news.")
    store.put(old)
    feed = EventFeed(store)
    visit(0, thing("mug", 1, camera_xyz=(-0.5, 0, 2)), depth_m=2.0)
    visit(100, thing("mug", 2, camera_xyz=(0.5, 0, 2)))
    visit(200)
    for weight in (1, 2):
        store.put(
            *(
                Fact(id=i, time=at(), kind="attribute", text="News.", weight=weight)
                for i in ("old", "new")
            )
        )
        assert kinds(feed) == (
            ["object_found", "object_moved", "object_gone", "fact_learnt"] if weight == 1 else []
        )
