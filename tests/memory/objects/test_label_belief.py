from hypothesis import given
from hypothesis import strategies as st

from robomem.memory.objects.label_belief import MAX_VOTES, verdict, with_votes
from robomem.records.entities import Entity, LabelVote
from tests.support.memories import at

VOTES = st.lists(
    st.builds(LabelVote, st.sampled_from(["cup", "jar", "vase"]), st.floats(0, 1)),
    min_size=1,
    max_size=20,
)


def cup(**fields):
    return Entity(id="object_1", time=at(), kind="object", label="cup", **fields)


def test_agreeing_views_raise_the_confidence_and_a_rival_lowers_it():
    one = [LabelVote("cup", 0.6)]
    assert verdict(one).probability == 0.6
    assert verdict(one * 3).probability > 0.7
    assert verdict([*one, LabelVote("jar", 0.55)]).probability < 0.5


def test_many_weak_views_do_not_make_a_sure_one():
    assert verdict([LabelVote("cup", 0.3)] * MAX_VOTES).probability < 0.65


def test_a_poor_view_casts_doubt_but_renames_nothing():
    doubted = with_votes(cup(confidence=0.6), LabelVote("jar", 0.1))
    assert (doubted.label, doubted.belief < 0.25) == ("cup", True)


@given(VOTES)
def test_votes_are_bounded_and_never_overrule_a_user(votes):
    judged = with_votes(cup(), *votes)
    assert len(judged.votes) <= MAX_VOTES
    assert 0 <= judged.belief < 1
    fixed = with_votes(cup(label_fixed=True), *votes)
    assert (fixed.label, fixed.belief) == ("cup", 1)
    assert with_votes(cup(dismissed=True), *votes).belief == 0
