"""Decides which names a planner may give without a user's permission."""

from robomem.app.memory import Memory
from robomem.memory.corrections import find_entity
from robomem.memory.naming import checked_name
from robomem.records.answers import EntityRef
from robomem.records.errors import BadInput
from robomem.store.privacy_rules import read_rules


def name_if_harmless(memory: Memory, name_or_id: str, name: str) -> EntityRef:
    """Name a thing or a place, unless that could change who is told what, or undo a user's word."""
    store, name = memory.store, checked_name(name)
    index, rules = store.entity_index, read_rules(store)
    entity_id = index.canonical(find_entity(store, name_or_id))
    shown, reason = index.display(entity_id), None
    if index[entity_id].kind == "person":
        reason = f"{shown} is a person, whose name decides which secrets they are told"
    elif entity_id in rules.place_ids or rules.is_private_name(name):
        reason = "that is a private place, or the name of one"
    elif any(each.source == "user" for each in index.names(entity_id)):
        reason = f"{shown} has been given a name already"
    elif set(index.named(name)) - {entity_id}:
        reason = f"something else is called {name!r}"
    if reason:
        raise BadInput(f"not named: {reason}. The server needs --allow-renaming for that")
    return memory.rename(entity_id, name)
