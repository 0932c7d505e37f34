import pytest

from robomem.memory import corrections
from robomem.memory.galleries import GALLERY_SIZES
from robomem.memory.people.presence import UNSEEN_FACE
from robomem.records.entities import Sample
from robomem.records.episodes import Evidence
from robomem.records.observations import Note, Sighting, Utterance
from tests.support.memories import at
from tests.support.percepts import face, looks, record, speech, thing, view


def people(store):
    return [person.id for person in store.entity_index.entities("person")]


def speakers(store):
    said = store.select(Utterance)
    return [u.speaker_id and store.entity_index.canonical(u.speaker_id) for u in said]


def showing(start, end, *whos, talker=None, **options):
    """Show faces side by side. The talker's lips follow the speech from 1 s to 4 s."""
    spoken = (start + 1, start + 4)
    return [
        view(
            t,
            faces=[
                face(who, t, n, 80 * n, talking=spoken if who == talker else None, **options)
                for n, who in enumerate(whos)
            ],
        )
        for t in looks(start, end)
    ]


def test_a_face_is_one_person_across_restarts_and_one_sighting_a_visit(store):
    record(store, showing(0, 20, "ana", cosine=0.9))
    record(store, showing(5000, 5020, "ana", "bo", cosine=0.9))
    ana, _ = people(store)
    visits = store.select(Sighting, about=[ana])
    assert [(s.end - s.time).total_seconds() for s in visits] == [19.5, 19.5]


def test_a_poor_face_starts_nobody_but_is_recognised_once_known(store):
    record(store, showing(0, 5, "ana", quality=0.3))
    assert people(store) == []
    record(store, showing(100, 102, "ana"), showing(200, 202, "ana", quality=0.3))
    assert len(store.select(Sighting, about=people(store))) == 2


def test_a_brief_face_between_the_thresholds_is_given_to_nobody(store):
    record(store, showing(0, 2, "ana"), showing(100, 100.5, "ana", cosine=0.6))
    assert len(people(store)) == len(store.select(Sighting)) == 1


def test_two_faces_in_one_frame_are_never_one_person(store):
    record(store, showing(0, 2, "ana"), showing(100, 101, "ana", "ana"))
    assert len(store.select(Sighting)) == 2


def test_a_track_that_passes_to_another_face_passes_to_another_person(store):
    record(store, showing(0, 2, "ana"), showing(2, 4, "bo"))
    assert len(people(store)) == 2


def test_a_gallery_stays_bounded_and_drops_its_files(store):
    record(store, showing(0, 30, "ana", cosine=0.88))
    samples = store.select(Sample)
    crops = [evidence for evidence in store.select(Evidence) if evidence.kind == "face"]
    assert len(samples) == GALLERY_SIZES["face"]
    assert {crop.id for crop in crops} == {sample.evidence_id for sample in samples}
    assert len(list(store.folder.rglob("*.jpg"))) == len(store.select(Evidence))


@pytest.mark.parametrize("times", [looks(0, 6), range(0, 30, 3)], ids=["usual", "rarest looks"])
def test_a_body_without_a_face_is_noted_once_but_is_no_person(store, times):
    body = thing("body", 1, "person", (0, 0, 100, 240))
    body = type(body)(track=1, label="person", score=0.9, xyxy=body.xyxy)
    record(store, [view(t, [body]) for t in times])
    assert people(store) == []
    assert [note.text for note in store.select(Note)] == [UNSEEN_FACE]


def test_the_voice_goes_to_the_moving_lips_with_all_it_said_before(store):
    record(
        store, speech("ana", 0), showing(100, 105, "bo", "ana", talker="ana"), speech("ana", 101)
    )
    faces = {s.box[0] > 0: s.entity_id for s in store.select(Sighting)}
    assert speakers(store) == [faces[True]] * 2
    assert len(people(store)) == 2


def test_a_silent_face_does_not_get_a_voice_from_off_camera(store):
    for start in range(0, 100, 10):
        record(store, showing(start, start + 5, "bo"), speech("ana", start + 1))
    assert len(people(store)) == 2


def test_a_link_is_retracted_when_the_evidence_turns(store):
    record(store, showing(0, 5, "bo", talker="bo"), speech("ana", 1))
    assert len(people(store)) == 1
    for start in (10, 20, 30):
        record(
            store, showing(start, start + 5, "bo", "ana", talker="ana"), speech("ana", start + 1)
        )
    bo, ana = dict.fromkeys(s.entity_id for s in store.select(Sighting))
    assert set(speakers(store)) == {ana}
    assert store.entity_index.members(bo) == [bo]


def test_what_a_user_split_is_not_linked_again(store):
    record(store, showing(0, 5, "ana", talker="ana"), speech("ana", 1))
    corrections.split(store, people(store)[0])
    record(store, showing(10, 15, "ana", talker="ana"), speech("ana", 11))
    assert len(people(store)) == 2


def test_a_short_first_word_is_kept_and_finds_its_speaker_later(store):
    record(
        store,
        speech("ana", 0, "Hello?", length_s=0.6, cosine=0.6),
        speech("bo", 2),
        speech("ana", 6),
        speech(None, 9.2, "Right.", length_s=0.3),
        speech(None, 30, "Hm.", length_s=0.3),
    )
    ana, bo = people(store)
    assert speakers(store) == [ana, bo, ana, ana, None]


def test_a_brief_voice_that_may_be_the_next_speakers_is_not_counted_twice(store):
    record(
        store,
        speech("ana", 0, length_s=1.5, cosine=0.4),
        speech("cy", 2, length_s=1.5),
        speech("ana", 5),
    )
    first, *others = speakers(store)
    assert people(store) == others and first not in others


def test_a_silent_face_does_not_get_a_namesakes_voice(store):
    record(store, showing(0, 5, "ana", talker="ana"), speech("ana", 1, "I'm Ana."))
    record(store, showing(100, 105, "ana"), speech("other", 101, "Hello, I'm Ana."))
    assert len(store.entity_index.named("Ana")) == 2


def test_an_older_recording_makes_a_person_known_from_then(store):
    record(store, showing(1000, 1002, "ana"))
    record(store, showing(0, 2, "ana"))
    assert len(store.entity_index.entities("person", at=at(10))) == 1
