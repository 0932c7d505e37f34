"""Word error on FLEURS with default settings, and whether English questions find what was said.

All 30 clips go into one memory, with the languages in turn. The questions are model-written.
"""

from pipeline import DATA, Pipeline, hour_of, remember
from transcripts import ROLES, hear_again, stored_words, word_error

from robomem.records.observations import Utterance

#: The language weights were chosen on this many German and French clips, the first of each.
TUNED_ON = 3
QUESTIONS = {
    "de": [
        "Where should I go for the best view of Hong Kong?",
        "What attacked even large dinosaurs?",
        "Where was a treasure map said to be drawn?",
        "Are any survivors still alive?",
        "Where is the cave?",
        "What formed the beaches that wild animals lived on?",
        "What can improve pupils' writing and spelling?",
        "When was the dam built?",
        "How can you tell that someone is lying?",
        "What makes students more analytical and critical?",
    ],
    "fr": [
        "What caused the accident in the mountains?",
        "Who agrees with the Olympic committee's statement?",
        "Which obligations should they not be asked to take on?",
        "What does a tiger's roar sound like?",
        "How many people died when the plane hit a wall?",
        "Who lost control of his car?",
        "Why did the second set need a tie-break?",
        "Why is traffic hard to study?",
        "What can block the kidneys?",
        "Who designs a website each year?",
    ],
}


def report(memory, clips):
    words, said = stored_words(memory, len(clips)), memory.store.select(Utterance)
    for language in ("de", "fr", "en"):
        hours = [hour for hour, (code, _) in enumerate(clips) if code == language]
        references = [clips[hour][1].with_suffix(".txt").read_text() for hour in hours]
        heard = [words[hour] for hour in hours]
        error, unseen = (
            word_error(references[first:], heard[first:], language) for first in (0, TUNED_ON)
        )
        detected = [u.language == language for u in said if hour_of(u) in hours]
        line = (
            f"  {language}: word error {error:.1%} ({unseen:.1%} without the first {TUNED_ON});"
            f" language right in {sum(detected)} of {len(detected)} utterances"
        )
        if language in QUESTIONS:
            found = [
                [hour_of(hit) == hour for hit in memory.search(question, k=3)]
                for question, hour in zip(QUESTIONS[language], hours, strict=True)
            ]
            first, among = sum(any(hits[:1]) for hits in found), sum(map(any, found))
            line += f"; of {len(found)} questions {first} find it first, {among} in three"
        print(line)


def main():
    pipeline = Pipeline(__doc__, ROLES)
    clips = [
        (language, DATA / "fleurs" / f"fleurs-{language}-{number:03}.ogg")
        for number in range(10)
        for language in ("de", "fr", "en")
    ]
    with pipeline.memory() as memory:
        for hour, (_, path) in enumerate(clips):
            remember(memory, pipeline.perceive_file(path), hour)
        print("quick transcript")
        report(memory, clips)
        hear_again(memory)
        print("after the second hearing")
        report(memory, clips)


if __name__ == "__main__":
    main()
