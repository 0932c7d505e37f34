"""Infers a habit from notes that report one person doing the same thing on several days."""

import re
from datetime import tzinfo

from lemminflect import getInflection
from msgspec.structs import replace

from robomem.language.stems import content_stems, lemmas
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id, tag
from robomem.records.observations import Note
from robomem.store.scope import Scope
from robomem.store.store import Store

MIN_DAYS = 3
_MAX_NOTES = 200


def _action(text: str, name: str) -> list[str]:
    """Return the verb's lemma and its object, if the text starts with this person's doing."""
    clause = re.match(rf"{re.escape(name)} (\w+) ([\w' -]+)", text)
    if not (clause and content_stems(clause[1]) and (verb := lemmas(clause[1]).get("VERB"))):
        return []
    words: list[str] = []
    for word in clause[2].split():
        # The object ends at the first word such as "in" or "and" after its own words.
        if not content_stems(word) and content_stems(" ".join(words)):
            break
        words.append(word)
    return [verb, *words] if content_stems(" ".join(words)) else []


def _key(action: list[str]) -> tuple[str, str] | None:
    if not action:
        return None
    noun = action[-1].lower()
    return action[0], lemmas(noun).get("NOUN", noun)


def habit_from(note: Note, store: Store, zone: tzinfo) -> Fact | None:
    """Return the habit that this note belongs to, if its action was noted on `MIN_DAYS` days.

    The habit is dated to the note that reached that count, and cites all the matching notes.
    """
    entity_index = store.entity_index
    for person in entity_index.named_in(note.text)[:1]:
        name = entity_index.display(person)
        key = _key(_action(note.text, name))
        if key is None or entity_index[person].kind != "person":
            return None
        hits = store.words.search(" ".join((name, *key)), Scope([Note]), _MAX_NOTES)
        notes = [n for n in store.get_many(dict(hits), Note) if _key(_action(n.text, name)) == key]
        notes.sort(key=lambda occasion: (occasion.time, occasion.id))
        first_of_day = {n.time.astimezone(zone).date(): n for n in reversed(notes)}
        if len(first_of_day) < MIN_DAYS:
            return None
        verb, *rest = _action(notes[0].text, name)
        value = " ".join((getInflection(verb, "VBZ")[0], *rest))
        learnt = first_of_day[sorted(first_of_day)[MIN_DAYS - 1]].time
        habit = Fact(
            id=make_id("fact", person, *key),
            time=learnt,
            text=f"{tag(person)} often {value}.",
            kind="habit",
            subject_id=person,
            predicate="usually",
            value=value,
        )
        sources = [Source(note.id, note.time) for note in notes]
        # Keep the stored habit's older sources, whose notes may have been consolidated into
        # summaries.
        if known := store.get(habit.id, Fact):
            sources += (source for source in known.sources if source.summary_id)
            habit, learnt = replace(habit, checks=known.checks), min(learnt, known.time)
        sources.sort(key=lambda source: source.time)
        return replace(habit.with_sources(tuple(sources)), time=learnt)
    return None
