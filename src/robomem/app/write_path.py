"""The objects that all code which writes to one memory shares."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from robomem.app.models import Models
from robomem.app.settings import Settings
from robomem.memory.indexing import Indexer
from robomem.records.errors import BadInput
from robomem.store.privacy_rules import paused_since
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.app.background.jobs import Jobs
    from robomem.consolidation.low_disk import DiskGuard
    from robomem.memory.galleries import Galleries


class WritePath:
    """A store with its search indexer, identity galleries, disk guard and job runner.

    The last three are imported at first use, so that a command that only reads starts quickly.
    """

    def __init__(self, store: Store, settings: Settings, models: Models):
        self.store = store
        self.settings = settings
        self.models = models
        self.indexer = Indexer(store, lambda: models.get("text"))

    @cached_property
    def galleries(self) -> Galleries:
        from robomem.memory.galleries import Galleries
        from robomem.models.thresholds import thresholds_for

        return Galleries(self.store, thresholds_for, keep_images=self.settings.keep_images)

    @cached_property
    def disk_guard(self) -> DiskGuard:
        from robomem.consolidation.low_disk import DiskGuard

        return DiskGuard(self.store, self.settings.zone)

    @cached_property
    def jobs(self) -> Jobs:
        from robomem.app.background.jobs import Jobs

        models = self.models
        return Jobs(
            self.store,
            self.settings,
            models,
            self.indexer,
            lambda: models.endpoint,
            lambda: self.galleries,
        )

    def refuse_if_paused(self) -> None:
        if paused_since(self.store) is not None:
            raise BadInput("recording is paused; `robomem resume` starts it again")

    def require_writable(self) -> None:
        """Raise `BadInput` if recording is paused, and `DiskFull` if the disk has no room."""
        self.refuse_if_paused()
        self.disk_guard.require_room()
