"""Text search over a reel of the COCO photos: is a photo with the named class in the top 3?"""

from pipeline import DATA, START_NS, Pipeline, later, remember

from robomem.app.background.jobs import QUICK_KINDS
from robomem.recall.frame_search import FrameSearch
from robomem.records.times import NS_PER_S, to_ns

FOLDER = DATA / "coco_boxes"
SHOWN_S = 3
TOP = 3


def classes_by_photo(photos):
    names = (FOLDER / "classes.txt").read_text().splitlines()
    labels = [(FOLDER / "labels" / f"{photo.stem}.txt").read_text() for photo in photos]
    return [{names[int(line.split()[0])] for line in text.splitlines()} for text in labels]


def main():
    pipeline = Pipeline(__doc__, ("objects", "image_text"))
    photos = sorted((FOLDER / "images").glob("*.jpg"))
    holds = classes_by_photo(photos)
    reel = [
        percept
        for index, photo in enumerate(photos)
        for percept in later(pipeline.perceive_photo(photo, SHOWN_S), index * SHOWN_S * NS_PER_S)
    ]
    with pipeline.memory() as memory:
        remember(memory, reel)
        memory.write_path.jobs.run_all(QUICK_KINDS)
        frames = FrameSearch(memory.store, lambda: memory.models.get("image_text"))
        searches = {
            "robomem search (target 85 %)": lambda text: memory.search(text, k=TOP),
            "scene and entity vectors": lambda text: [m.evidence for m in frames.find(text, k=TOP)],
            "scene vectors alone": lambda text: [
                match.evidence for match in frames.find(text, k=TOP, use_entities=False)
            ],
        }
        classes = sorted(set().union(*holds))
        for title, search in searches.items():
            missed = [
                name
                for name in classes
                if not any(
                    name in holds[(to_ns(hit.time) - START_NS) // (SHOWN_S * NS_PER_S)]
                    for hit in search(name)
                )
            ]
            print(
                f"{title}: {1 - len(missed) / len(classes):.1%} of {len(classes)}; missed {missed}"
            )


if __name__ == "__main__":
    main()
