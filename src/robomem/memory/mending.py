"""Changes the words or the speaker of a stored sentence, and what was learnt from it."""

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.facts.conversation import Spoken
from robomem.memory.facts.relearning import unlearn_observation
from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.indexing import Indexer
from robomem.memory.merge_links import retract
from robomem.memory.naming import backdate, give_name, named_in
from robomem.memory.people.introductions import Introductions
from robomem.memory.people.name_cues import name_cues
from robomem.memory.places.place_names import taught_name
from robomem.memory.taught.showing import may_show
from robomem.records.entities import Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence
from robomem.records.errors import BadInput
from robomem.records.observations import Note, Sighting, Utterance
from robomem.records.speech_models import ENGLISH
from robomem.records.summaries import Summary, summary_id_of
from robomem.store.entity_index import name_key
from robomem.store.store import Store


def find_sentence(store: Store, record_id: str) -> Spoken:
    """Return the utterance or note with this id, or raise `BadInput` that says why not."""
    record = store.get(summary_id_of(record_id))
    if isinstance(record, Summary):
        raise BadInput(
            "that is a summary, whose sentences are no longer kept apart;"
            " `robomem forget --since --until` erases a part of it"
        )
    if not isinstance(record, Utterance | Note):
        raise BadInput(f"no utterance or note has the id {record_id!r}; see `robomem search`")
    return record


def names_heard_in(store: Store, sentence: Spoken) -> list[Name]:
    """Return the names of people and places that were introduced or called out in a sentence."""
    return [
        name
        for name in store.select(Name, since=sentence.time, until=sentence.end)
        if name.observation_id == sentence.id and name.source in ("introduced", "addressed")
    ]


def voice_samples_of(store: Store, sentence: Spoken) -> list[Sample]:
    """Return the gallery samples that were cut from a sentence's sound."""
    if not isinstance(sentence, Utterance) or sentence.speaker_id is None:
        return []
    about = store.entity_index.members(sentence.speaker_id)
    samples = store.select(Sample, about=about, since=sentence.time, until=sentence.time)
    return [s for s in samples if s.modality == "voice" and s.origin == sentence.origin]


def taught_in(store: Store, said: Utterance) -> list[Sample | Evidence | Name]:
    """Return the picture and the name of an object that was shown during a sentence."""
    found: list[Sample | Evidence | Name] = []
    for photo in store.select(Sample, since=said.time, until=said.time):
        if photo.modality == "appearance" and photo.enrolled and photo.origin == said.origin:
            found += [photo, *store.get_many(filter(None, [photo.evidence_id]), Evidence)]
            names = store.select(Name, about=[photo.entity_id])
            found += (name for name in names if name.observation_id == said.id)
    return found


def revise(store: Store, indexer: Indexer, revised: Spoken) -> None:
    """Store a new version of a sentence, and queue its facts to be learnt again.

    This runs the text model, so call `indexer.prepare([revised])` before opening a transaction.
    """
    with store.transaction():
        before = find_sentence(store, revised.id)
        if before.origin != store.robot:
            raise BadInput(f"the robot {before.origin} heard that; mend it there")
        if before == revised:
            return
        store.put(revised)
        unlearn_observation(store, before.id)
        if isinstance(before, Utterance) and isinstance(revised, Utterance):
            _follow_names(store, before, revised)
            _follow_speaker(store, before, revised)
            _follow_showing(store, revised)
        store.put(replace(revised, named_ids=named_in(store.entity_index, revised.text)))
        indexer.index(revised)
        store.jobs.add(job_kinds.FACTS, revised.id)


def mend(
    store: Store,
    indexer: Indexer,
    galleries: Galleries,
    record_id: str,
    text: str | None,
    speaker_id: str | None,
    english: str | None = None,
) -> None:
    """Apply a user's correction of a sentence's words, their rendering, or its speaker."""
    indexer.prepare()
    with store.transaction():
        before = after = find_sentence(store, record_id)
        if text is not None or english is not None:
            after = _with_words(after, text, english)
        if speaker_id is not None:
            after = _with_speaker(store, after, speaker_id)
        revise(store, indexer, after)
        members = store.entity_index.members(speaker_id) if speaker_id else []
        if isinstance(before, Utterance) and speaker_id and before.speaker_id not in members:
            _move_voice(store, galleries, before, speaker_id)


def _with_words(sentence: Spoken, text: str | None, english: str | None) -> Spoken:
    if isinstance(sentence, Note):
        if text is None or english is not None:
            raise BadInput("a note has no English rendering")
        return replace(sentence, text=text)
    text = text or sentence.spoken
    if english is None and sentence.original:
        # Facts and the judging of secrets read only English.
        raise BadInput(
            "that was heard in another language, so give its meaning as `english` too;"
            " give the same words twice if it was English"
        )
    if english is None or english == text:
        language = ENGLISH if sentence.original else sentence.language
        return replace(sentence, text=text, original=None, language=language, mended=True)
    language = sentence.language if sentence.original else None
    return replace(sentence, text=english, original=text, language=language, mended=True)


def _with_speaker(store: Store, sentence: Spoken, speaker_id: str) -> Utterance:
    entity_index = store.entity_index
    if not isinstance(sentence, Utterance):
        raise BadInput("a note has no speaker")
    if entity_index[speaker_id].kind != "person":
        raise BadInput(f"{entity_index.display(speaker_id)} is not a person")
    if sentence.speaker_id in entity_index.members(speaker_id):
        speaker_id = sentence.speaker_id or speaker_id
    # "log" also says that no microphone heard it, which stays true.
    is_logged = sentence.attribution == "log"
    return replace(sentence, speaker_id=speaker_id, attribution="log" if is_logged else "user")


def _move_voice(store: Store, galleries: Galleries, utterance: Utterance, speaker_id: str) -> None:
    """Give an utterance's voice sample to its true speaker, so that the mistake is not repeated."""
    for sample in voice_samples_of(store, utterance):
        clip = store.get(sample.evidence_id, Evidence)
        data = store.files.read(clip) if clip else None
        store.delete(*filter(None, (sample.id, sample.evidence_id)))
        moved = GallerySample("voice", sample.embedding, sample.quality, sample.time, data)
        galleries.add_if_useful(speaker_id, moved)
    for tally in store.select(Vote, about=[utterance.speaker_id or ""]):
        if utterance.id in tally.weights:
            weights = {i: weight for i, weight in tally.weights.items() if i != utterance.id}
            store.put(replace(tally, weights=weights))


def _follow_names(store: Store, before: Utterance, after: Utterance) -> None:
    """Respell, move or remove the names that the old words gave."""
    old_cues, cues = name_cues(before.text), name_cues(after.text)
    own_keys = {name_key(cue.name) for cue in old_cues if cue.use == "own"}
    others = [cue.name for cue in cues if cue.use != "own"]
    old_names = names_heard_in(store, before)
    for name in old_names:
        key, spelling = name_key(name.name), None
        if store.entity_index[name.entity_id].kind == "place":
            is_kept = f" {key} " in f" {name_key(after.text)} "
            spelling = name.name if is_kept else taught_name(after.text)
        elif key not in own_keys and before.speaker_id == after.speaker_id:
            # Whom a name was for depends on who spoke it, so a new speaker leaves that unknown.
            kept = [each for each in others if name_key(each) == key]
            spelling = next(
                iter(kept or (others if len(others) == len(old_cues) == 1 else ())), None
            )
        store.delete(name.id)
        if spelling:
            give_name(store, name.entity_id, spelling, name.source, name.time, after.id)
        restore_from_later_words(store, name)
    if after.attribution == "log":  # A log names its speakers and places itself.
        return
    # If the same introduction left no name, then the user has removed it.
    is_same = own_keys == {name_key(cue.name) for cue in cues if cue.use == "own"}
    if old_names or not is_same or before.speaker_id != after.speaker_id:
        _learn_own_names(store, after)
    if not taught_name(before.text):
        _learn_place_name(store, after)


def _learn_place_name(store: Store, said: Utterance) -> None:
    """Name the place where a sentence was said, if the sentence does and nobody else has."""
    if said.place_id is None or (name := taught_name(said.text)) is None:
        return
    if all(known.source == "guessed" for known in store.entity_index.names(said.place_id)):
        give_name(store, said.place_id, name, "introduced", said.time, said.id)


def restore_from_later_words(store: Store, name: Name) -> None:
    """Give a name again if its bearer also introduced themselves by it at another time."""
    members = store.entity_index.members(name.entity_id)
    for said in store.select(Utterance, about=members, since=name.time):
        if said.id != name.observation_id and said.speaker_id in members and name.name in said.text:
            _learn_own_names(store, said)


def _learn_own_names(store: Store, utterance: Utterance) -> None:
    Introductions(store, "").learn_own_name(utterance)


def _follow_showing(store: Store, after: Utterance) -> None:
    """Take back an object that the old words taught, and read the new ones for one."""
    taught = taught_in(store, after)
    store.delete(*(record.id for record in taught))
    for object_id in (record.entity_id for record in taught if isinstance(record, Name)):
        if not store.entity_index.names(object_id):
            # Only those words made it, so what was merged into it stands alone again.
            for merge_link in store.entity_index.active_links(object_id):
                retract(store, merge_link, merge_link.time)
            store.delete(*(seen.id for seen in store.select(Sighting, about=[object_id])))
            store.put(replace(store.entity_index[object_id], dismissed=True))
    if may_show(after.text) and after.attribution != "log":
        store.jobs.add(job_kinds.SHOWING, after.id)


def _follow_speaker(store: Store, before: Utterance, after: Utterance) -> None:
    if before.speaker_id == after.speaker_id or after.speaker_id is None:
        return
    backdate(store, after.speaker_id, after.time)
    for episode in store.select(Episode, since=after.time, until=after.end):
        if after.id not in episode.observation_ids:
            continue
        others = store.get_many(i for i in episode.observation_ids if i != after.id)
        is_left = any(before.speaker_id in other.mentions() for other in others)
        kept = (i for i in episode.entity_ids if is_left or i != before.speaker_id)
        store.put(replace(episode, entity_ids=tuple(dict.fromkeys((*kept, after.speaker_id)))))
        if episode.described_by:
            store.jobs.add(job_kinds.CAPTION, episode.id)
