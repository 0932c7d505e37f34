"""The entry point for models: chooses, fetches and loads the model for each role."""

from __future__ import annotations

import logging
import os
import pkgutil
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
import platformdirs

from robomem.models.catalog import Catalog, Entry, ModelSet
from robomem.models.extras import require_extra
from robomem.models.heap import trim_heap
from robomem.models.lazy_session import LazySession
from robomem.models.own_detector import fetch_own_detector, is_own_detector
from robomem.models.phrase_cache import phrase_vectors
from robomem.models.runtime import Runtime, first_line
from robomem.models.weights import WeightFiles, Weights
from robomem.records.errors import BadInput, ModelUnavailable
from robomem.records.perception_models import PhraseEmbedder

logger = logging.getLogger(__name__)

MODEL_SETS: tuple[str, ...] = get_args(ModelSet)


class ModelStatus(msgspec.Struct, frozen=True):
    """One row of `robomem models`."""

    role: str
    name: str
    sets: tuple[str, ...]
    licence: str
    source: str
    #: Whether the model is ready to run, with no download or conversion.
    present: bool
    #: The SHA-256 of each file that the loader uses, by name. Empty unless `present`.
    hashes: dict[str, str]


class ModelLibrary:
    """Fetches and loads models.

    `folder` defaults to `ROBOMEM_MODELS`, and `cache` to the user's cache folder.
    """

    def __init__(
        self,
        model_set: str = "default",
        threads: int = 1,
        device: str = "auto",
        folder: Path | None = None,
        fall_back: bool = True,
        *,
        cache: Path | None = None,
        catalog: Catalog | None = None,
    ) -> None:
        if model_set not in MODEL_SETS:
            raise BadInput(f"the model set must be {' or '.join(MODEL_SETS)}, not {model_set!r}")
        self.model_set = model_set
        self.catalog = catalog or Catalog()
        self._fall_back = fall_back
        self._cache = (cache or platformdirs.user_cache_path("robomem") / "models").absolute()
        self.runtime = Runtime(threads, device, self._cache / "mapped")
        users = folder or os.environ.get("ROBOMEM_MODELS")
        user_folder = Path(users).expanduser().absolute() if users else None
        self._files = WeightFiles(user_folder, self._cache, threads)
        self._chosen: dict[str, str] = {}
        self._loaded: dict[tuple[str, str, tuple[str, ...]], Any] = {}
        self._used_at: dict[str, float] = {}
        # Each role has its own lock, so that a long download does not block the others.
        self._locks = {role: threading.Lock() for role in self.catalog.roles()}

    def name_for(self, role: str) -> str:
        """Return the name of the model set's model for a role, without fetching it."""
        return self.catalog.in_set(role, self.model_set).name

    def choose(self, role: str) -> str:
        """Fetch the set's model, or failing that the permissive one, and return its name."""
        wanted = self.catalog.in_set(role, self.model_set)
        require_extra(wanted.extra)
        with self._locks[role]:
            if role not in self._chosen:
                self._chosen[role] = self._fetch_or_fall_back(wanted)
            return self._chosen[role]

    def fetch(self, role: str, name: str, classes: Sequence[str] = ()) -> Weights:
        """Download and convert a model's files, even without its extra, or raise
        `ModelUnavailable`.
        """
        return self._fetch(role, name, tuple(classes))[1]

    def load(self, role: str, name: str, classes: Sequence[str] | None = None) -> Any:
        """Return the model, which implements its role's protocol. It is loaded only once.

        For `objects`, `name` may be the path of ultralytics weights (`.pt` or `.onnx`).
        Open-vocabulary weights take `classes` as their vocabulary. Any other detector reports only
        the listed `classes`.
        """
        self.catalog.entries(role)  # Refuses an unknown role.
        if classes and role != "objects":
            raise BadInput(f"a {role} model takes no classes")
        key = (role, name, tuple(classes or ()))
        with self._locks[role]:
            if key not in self._loaded:
                self._loaded[key] = self._load(*key)
            self._used_at[role] = time.monotonic()
            return self._loaded[key]

    def release(self, roles: Collection[str], idle_s: float = 0.0) -> None:
        """Free the models of those `roles` that `load` has not been asked for in `idle_s`.

        A model that is still in use is freed when its user lets go of it. `load` loads it again.
        """
        now = time.monotonic()
        idle = {role for role in roles if now - self._used_at.get(role, now + 1) >= idle_s}
        for key in [key for key in list(self._loaded) if key[0] in idle]:
            with self._locks[key[0]]:
                self._loaded.pop(key, None)
            trim_heap()

    def release_text_encoders(self, idle_s: float) -> None:
        """Free the idle text halves of the image models, which are several times their size."""
        for model in list(self._loaded.values()):
            if isinstance(encoder := getattr(model, "text_encoder", None), LazySession):
                encoder.release(idle_s)

    def phrase_vectors(self, model: PhraseEmbedder, texts: Sequence[str]) -> np.ndarray:
        """Return a model's vectors for a fixed list of phrases, which are cached beside it."""
        return phrase_vectors(self._cache, model, texts)

    def describe(self) -> list[ModelStatus]:
        """Return the status of every model in the catalogue, without loading or downloading any."""
        return [
            self.status(role, entry.name)
            for role in self.catalog.roles()
            for entry in self.catalog.entries(role)
        ]

    def status(self, role: str, name: str) -> ModelStatus:
        entry = self.catalog.named(role, name)
        weights = self._files.find(entry)
        files = weights.files if weights else {}
        sha256 = self._files.checksums.sha256
        hashes = {file: sha256(path) for file, path in files.items() if path.is_file()}
        return ModelStatus(role, name, entry.sets, entry.licence, entry.source, bool(files), hashes)

    def _fetch_or_fall_back(self, wanted: Entry) -> str:
        try:
            return self.fetch(wanted.role, wanted.name).name
        except ModelUnavailable as error:
            fallback = self.catalog.fall_back_for(wanted)
            if not self._fall_back or fallback is None:
                raise
            self.fetch(fallback.role, fallback.name)
            logger.warning(
                "Using the permissive %s, as the default %s. Try again with: %s",
                fallback.name,
                error,
                f"robomem models --fetch {wanted.role}",
            )
            return fallback.name

    def _fetch(self, role: str, name: str, classes: tuple[str, ...]) -> tuple[Entry, Weights]:
        try:
            if role == "objects" and is_own_detector(name):
                return fetch_own_detector(Path(name), classes, self._cache, self.runtime.threads)
            entry = self.catalog.named(role, name)
            return entry, self._files.fetch(entry)
        finally:
            self._discard_tools_if_done()

    def _discard_tools_if_done(self) -> None:
        tools = self._files.tools
        if not tools.exists():
            return
        if not tools.is_stale():
            waiting = self._unconverted()
            if not all(entry.rarely_used for entry in waiting):
                return
            for entry in waiting:
                # If this fails, the model's first use will retry and report the error.
                with suppress(ModelUnavailable):
                    self._files.fetch(entry)
        tools.discard()

    def _unconverted(self) -> list[Entry]:
        """Return the set's models that still need converting and have no fall-back ready."""
        entries = (self.catalog.in_set(role, self.model_set) for role in self.catalog.roles())
        return [
            entry
            for entry in entries
            if entry.convert
            and not any(
                self._files.find(e) for e in (entry, self.catalog.fall_back_for(entry)) if e
            )
        ]

    def _load(self, role: str, name: str, classes: tuple[str, ...]) -> Any:
        if not is_own_detector(name):
            require_extra(self.catalog.named(role, name).extra)
        entry, weights = self._fetch(role, name, classes)
        options = entry.options | ({"classes": classes} if classes else {})
        try:
            return pkgutil.resolve_name(entry.loader)(weights, self.runtime, **options)
        except BadInput:
            raise
        except Exception as error:  # Damaged weights fail in a different way in every library.
            kind = BadInput if is_own_detector(name) else ModelUnavailable
            raise kind(f"cannot load {role} model {name}: {first_line(error)}") from error
