from robomem.language.verb_forms import as_order, inflected


def test_an_order_is_inflected_at_its_first_word_and_back():
    assert inflected("take out the bins", "past") == "took out the bins"
    assert inflected("mop", "ing") == "mopping"
    assert as_order("fed the cat") == "feed the cat"


def test_what_starts_with_no_verb_has_no_forms():
    assert [inflected(phrase, "past") for phrase in ("laundry run", "nav2 goal", "")] == [None] * 3
