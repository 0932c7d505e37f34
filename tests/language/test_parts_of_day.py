from robomem.language.parts_of_day import PARTS_OF_DAY, part_of_day


def test_each_hour_is_filed_under_one_part():
    expected = 5 * ["night"] + 7 * ["morning"] + 5 * ["afternoon"] + 5 * ["evening"] + 2 * ["night"]
    assert [part_of_day(hour) for hour in range(24)] == expected


def test_an_hour_lies_inside_the_part_that_it_is_filed_under():
    for hour in range(24):
        start, end = PARTS_OF_DAY[part_of_day(hour)]
        assert start <= hour < end or start <= hour + 24 < end
