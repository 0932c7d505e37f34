"""Lets a perception node read the privacy rules directly from a memory on the same computer."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from robomem.app.ingestion.spools import MEMORY_ID
from robomem.records.errors import RobomemError
from robomem.records.privacy_rules import PrivacyRules
from robomem.store.folder import DATABASE_NAME
from robomem.store.privacy_rules import read_rules
from robomem.store.store import Store


class MemoryAddress(NamedTuple):
    """Identifies a memory, and says on which computer and in which folder it is."""

    memory_id: str
    host: str
    folder: str


class LocalRuleReader:
    """Reads the rules from a memory's store, which it keeps open between reads."""

    def __init__(self) -> None:
        self._store: Store | None = None
        #: The memory id and the database's inode when the store was last opened.
        self._opened: tuple[str, int] | None = None

    def read(self, address: MemoryAddress) -> PrivacyRules | None:
        """Return the current rules, or None if that memory cannot be read from this process."""
        if address.host != socket.gethostname():
            return None
        # Opening can fail: the store may belong to another user, or be in another container with
        # this host name.
        with suppress(OSError, RobomemError):
            store = self._open(address)
            if store.meta(MEMORY_ID) == address.memory_id:
                return read_rules(store)
        return None

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._store = self._opened = None

    def _open(self, address: MemoryAddress) -> Store:
        folder = Path(address.folder)
        # Compare the inode too, since a backup may have replaced the folder after it was opened.
        wanted = (address.memory_id, (folder / DATABASE_NAME).stat().st_ino)
        if self._store is None or self._opened != wanted:
            self.close()
            self._store, self._opened = Store(folder, create=False), wanted
        return self._store
