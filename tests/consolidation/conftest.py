from tests.support.upkeep import memory, world

__all__ = ["memory", "world"]
