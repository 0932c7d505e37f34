"""Changes that a planner may request over the network, where they differ from the Python API."""

from collections.abc import Callable

from robomem.app.memory import Memory
from robomem.memory.corrections import find_entity
from robomem.memory.naming import checked_name
from robomem.records.answers import EntityRef
from robomem.records.errors import BadInput
from robomem.store.privacy_rules import PAUSED_OVER_ROS

#: Adds face or voice samples to the person with the given name or id, and returns that person.
AddSamples = Callable[[str], EntityRef]


def pause_for_planner(memory: Memory) -> None:
    """Pause recording, and note that a planner may resume it. An existing pause is left as is."""
    if not memory.privacy().paused:
        memory.pause()
        memory.store.set_meta(PAUSED_OVER_ROS, "yes")


def is_paused_by_user(memory: Memory) -> bool:
    """Return whether recording is paused at the request of someone other than a planner."""
    return memory.privacy().paused and not memory.store.meta(PAUSED_OVER_ROS)


def erasure_target(memory: Memory, name_or_id: str) -> tuple[EntityRef, str]:
    """Return the entity that `forget` would erase, and its display name."""
    entity_index = memory.store.entity_index
    entity = entity_index.ref(find_entity(memory.store, name_or_id))
    return entity, entity_index.display(entity.id)


def enrol_person(
    memory: Memory, name: str, entity_id: str, add_samples: AddSamples | None, *, new: bool
) -> EntityRef:
    """Enrol a person from samples, or give a name to the person with `entity_id`, or both.

    An unnamed person is merged into the known person of that name, unless `new` is set.
    """
    name = checked_name(name)
    if not entity_id:
        if add_samples is None:
            raise BadInput("enrolment needs images, audio or an entity_id")
        return add_samples(name)
    person_id = _person(memory, entity_id)
    namesake = None if new else _namesake(memory, person_id, name)
    if add_samples is not None:
        person_id = add_samples(person_id).id
    return memory.merge(namesake, person_id) if namesake else memory.rename(person_id, name)


def _person(memory: Memory, entity_id: str) -> str:
    entity = memory.store.entity_index.get(entity_id)
    if entity is None or entity.kind != "person":
        raise BadInput(f"no person has the id {entity_id!r}")
    return memory.store.entity_index.canonical(entity_id)


def _namesake(memory: Memory, person_id: str, name: str) -> str | None:
    """Return the id of the other person who already has this name, if there is one."""
    entity_index = memory.store.entity_index
    bearers = entity_index.named(name, "person")
    if not bearers or person_id in bearers:
        return None
    if len(bearers) > 1 or entity_index.name(person_id):
        raise BadInput(f"{name!r} already names {' and '.join(bearers)}; set new_person, or merge")
    return bearers[0]
