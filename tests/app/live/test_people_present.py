from robomem.app.live.people_present import known_people
from tests.support.guarded import ingest_lines, said
from tests.support.memories import at


def test_being_named_does_not_hide_that_a_person_spoke(open_memory, no_learning):
    memory = open_memory()
    calls = [said(60 * n, "Raj", f"Ida, come to door {n}.") for n in range(1, 21)]
    ingest_lines(memory, said(0, "Ida", "I am off."), *calls)
    heard = {person.name: person.heard for person in known_people(memory.store, 9)}
    assert at(0) <= heard["Ida"] < at(60) < at(1200) <= heard["Raj"]
