"""Converts between the aware datetimes of records and the Unix nanoseconds of sensor data."""

from datetime import datetime, timedelta, timezone

NS_PER_S = 1_000_000_000
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)


def from_ns(stamp_ns: int) -> datetime:
    return EPOCH + timedelta(microseconds=stamp_ns // 1000)


def to_us(time: datetime) -> int:
    return (time - EPOCH) // _MICROSECOND


def to_ns(time: datetime) -> int:
    return to_us(time) * 1000


def now() -> datetime:
    return datetime.now(timezone.utc)
