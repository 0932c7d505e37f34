"""Downloads the models and stages the recording, before the demo enters its isolated network."""

from robomem.app.models import library_for
from robomem.app.settings import Settings
from robomem.demo.setup import stage_recording


def prepare() -> None:
    settings = Settings.from_environment()
    library = library_for(settings)
    for role in library.catalog.roles():
        if role != "captions":  # Only `look` needs it.
            library.choose(role)
    stage_recording(settings)
