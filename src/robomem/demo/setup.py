"""Prepares the demo's recording, memory folder and settings."""

from pathlib import Path

from msgspec.structs import replace
from platformdirs import user_cache_path, user_data_path

from robomem.app.models import Models
from robomem.app.settings import Settings
from robomem.demo import recording
from robomem.models.extras import require_extra
from robomem.records.answers import Answer
from robomem.records.ids import make_id

#: The first question also waits for its models to download.
DEADLINE_S = 3600.0


def demo_settings(settings: Settings) -> Settings:
    """Add the demo's spelling hints."""
    return replace(settings, vocabulary=",".join(recording.HINTS))


def memory_folder(settings: Settings) -> Path:
    """Return the demo's own folder, which keeps its fiction out of the user's memory."""
    return user_data_path("robomem") / f"demo-{settings.model_set or 'default'}"


def is_right(answer: Answer, question: recording.DemoQuestion) -> bool:
    sentence = answer.answer.lower()
    return answer.status == question.status and all(word in sentence for word in question.words)


def stage_recording(settings: Settings) -> Path:
    """Return the path of the staged video, which is made once and then cached."""
    version = make_id("demo", Path(recording.__file__).read_text(encoding="utf-8"))
    path = user_cache_path("robomem") / version / "staged-demo.mp4"
    if not path.exists():
        require_extra("demo")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.mp4")
        recording.stage(partial, Models(settings).get("synthesis"))
        partial.replace(path)
    return path
