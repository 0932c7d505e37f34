"""Chooses and loads the model for each role, such as "faces" or "speech", for one memory."""

import logging
import os
import threading
import time
from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from robomem.app.settings import Settings, listed
from robomem.privacy.sensitivity import SensitivityJudge
from robomem.records.secrecy import SensitivityModel
from robomem.records.text_models import Reader
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.models.endpoint import Endpoint
    from robomem.models.library import ModelLibrary
    from robomem.perception.vision.naming import Namer

log = logging.getLogger(__name__)

#: The roles whose vectors are stored. A memory stays with the model that it first used for each.
EMBEDDING_ROLES = ("faces", "voices", "appearance", "image_text", "text")
_MAX_DEFAULT_THREADS = 4


def _threads(settings: Settings) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or min(_MAX_DEFAULT_THREADS, cores or 1)


def library_for(settings: Settings) -> "ModelLibrary":
    from robomem.models.library import ModelLibrary

    return ModelLibrary(
        model_set=settings.model_set or "default",
        threads=_threads(settings),
        device=settings.device,
        folder=Path(settings.models).expanduser() if settings.models else None,
        fall_back=settings.fall_back,
    )


def return_freed_memory() -> None:
    """Give the system back the RAM that loading and running the models has left unused."""
    from robomem.models.heap import trim_heap

    trim_heap()


def sensitivity_judge(models: Callable[[str], Any]) -> SensitivityJudge:
    """`models` loads a role's model."""

    @cache
    def classifier() -> SensitivityModel:
        from robomem.models.sensitivity import SensitivityClassifier

        return SensitivityClassifier()

    return SensitivityJudge(lambda: models("text"), classifier, lambda: models("entailment"))


def pin_name(role: str) -> str:
    """Return the key in the store's `meta` table that names the role's model."""
    return f"model.{role}"


def kept_models(settings: Settings, meta: Callable[[str], str | None]) -> str | None:
    """Describe the memory's embedding models that differ from its model set's, or return None."""
    from robomem.models.catalog import Catalog

    catalog, model_set = Catalog(), settings.model_set or "default"
    kept = [
        f"{pinned} for {role}, not the {model_set} set's {wanted}"
        for role in EMBEDDING_ROLES
        if (pinned := meta(pin_name(role)))
        and pinned != (wanted := catalog.in_set(role, model_set).name)
    ]
    return f"this memory keeps {', and '.join(kept)}" if kept else None


def way_back(settings: Settings) -> str:
    """Return the advice on how to move a memory to its model set's own models."""
    model_set = settings.model_set or "default"
    return f"to change that, run `robomem reindex --model-set {model_set}` while online"


class Models:
    """Loads each model at first use.

    The choice of embedding models is saved in `store`. A process that cannot open the store is
    given the choice in `pinned`.
    """

    def __init__(
        self,
        settings: Settings,
        store: Store | None = None,
        pinned: Mapping[str, str] | None = None,
    ):
        self._settings = settings
        self._store = store
        self._names = dict(pinned or {})
        self._choosing = threading.Lock()
        #: The seconds spent downloading and loading models so far.
        self.loading_s = 0.0
        #: If set, `get` gives this as the reader.
        self.shared_reader: Reader | None = None

    @classmethod
    def like(cls, settings: Settings, pinned: Mapping[str, str]) -> "Models":
        """Return models that match those of another process, given the result of its `pinned()`."""
        model_set = settings.model_set or pinned.get("model_set")
        return cls(
            replace(settings, model_set=model_set, threads=settings.threads or 1), pinned=pinned
        )

    @cached_property
    def library(self) -> "ModelLibrary":
        return library_for(self._settings)

    @cached_property
    def endpoint(self) -> "Endpoint | None":
        """The client of the language-model endpoint, or None if the user has set none."""
        settings = self._settings
        if not settings.llm_url:
            return None
        from robomem.models.endpoint import Endpoint

        return Endpoint(settings.llm_url, settings.llm_model, settings.llm_key)

    @cached_property
    def box_judge(self) -> "Namer":
        """Names the boxes of keyframes. Its networks load when they are first needed."""
        from robomem.models.catalog import shipped_path
        from robomem.perception.vision.naming import Namer
        from robomem.perception.vision.vocabulary import Vocabulary

        return Namer(
            Vocabulary(shipped_path("models/vocabulary.txt").read_text(encoding="utf-8")),
            lambda: self.get("open_vocabulary"),
            lambda: self.get("image_text"),
            lambda model, texts: self.library.phrase_vectors(model, texts),
        )

    def close(self) -> None:
        # Use `vars`, since reading the property would create the client.
        if endpoint := vars(self).get("endpoint"):
            endpoint.close()

    def pinned(self) -> dict[str, str]:
        """Return the models that another process must use for its vectors to fit this memory."""
        pinned = {role: self.name(role) for role in ("faces", "voices", "appearance")}
        return {**pinned, "model_set": self._settings.model_set or "default"}

    def name(self, role: str) -> str:
        if role == "objects" and self._settings.detector:
            return self._settings.detector
        is_pinned_in_store = self._store is not None and role in EMBEDDING_ROLES
        # The name is not cached, since another process may reindex the memory.
        if (
            self._store is not None
            and is_pinned_in_store
            and (pinned := self._store.meta(pin_name(role)))
        ):
            return pinned
        with self._choosing:
            if role not in self._names:
                self._names[role] = self.library.choose(role)
        if self._store is not None and is_pinned_in_store:
            return self._store.setdefault_meta(pin_name(role), self._names[role])
        return self._names[role]

    def get(self, role: str) -> Any:
        """Return the role's model, which implements that role's protocol in `records`."""
        if role == "reader" and self.shared_reader is not None:
            return self.shared_reader
        return self.load(role)

    def load(self, role: str) -> Any:
        """Return this process's own model for the role."""
        started_s = time.monotonic()
        classes = listed(self._settings.detector_classes) if role == "objects" else None
        model = self.library.load(role, self.name(role), classes=classes)
        self.loading_s += time.monotonic() - started_s
        return model

    def release(self, roles: Collection[str], idle_s: float = 0.0) -> None:
        """Free the models of those `roles` that have not been used for `idle_s`."""
        if library := vars(self).get("library"):
            library.release(roles, idle_s)

    def release_text_encoders(self, idle_s: float) -> None:
        if library := vars(self).get("library"):
            library.release_text_encoders(idle_s)

    def warn_of_kept_models(self) -> None:
        """Warn if the memory uses a fall-back model, or one from another set than was asked for."""
        if self._store is not None and (kept := kept_models(self._settings, self._store.meta)):
            log.warning("%s; %s", kept, way_back(self._settings))
