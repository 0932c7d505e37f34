"""The base class of all stored records."""

from datetime import datetime
from functools import cache
from typing import Annotated

import msgspec

Time = Annotated[datetime, msgspec.Meta(tz=True)]


# Frozen values cannot form reference cycles. `gc=False` keeps a read of hundreds of records from
# triggering the garbage collector.
class Record(msgspec.Struct, frozen=True, kw_only=True, gc=False, tag_field="type", tag=str.lower):
    """An immutable stored value.

    To change a record, copy it with `msgspec.structs.replace` and store the copy under the same id.
    """

    id: str
    #: When it happened or was learnt. A read as of an earlier time does not see the record.
    time: Time
    #: The name of the robot that made the record. If it is empty, the store fills in its own.
    origin: str = ""

    @classmethod
    def type_name(cls) -> str:
        return _name_of(cls)

    @property
    def type(self) -> str:
        return self.type_name()

    @property
    def last_time(self) -> datetime:
        """The record's end time if it spans an interval, and otherwise its `time`."""
        return getattr(self, "end", None) or self.time

    def mentions(self) -> tuple[str | None, ...]:
        """Return the ids of the entities and records by which this record can be looked up."""
        return ()

    def gist(self) -> str | None:
        """Return a grouping key, equal for records that report the same thing at different times.

        The store saves a checksum of this key, so its format must never change.
        """
        return None


@cache
def _name_of(record_type: type[Record]) -> str:
    """Return the type's tag. It is cached because msgspec rebuilds the config on each access."""
    return str(record_type.__struct_config__.tag)
