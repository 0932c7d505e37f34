import numpy as np
import pytest

from robomem.perception.hearing.languages import allowed_languages, detect
from robomem.records.errors import BadInput
from robomem.records.sensor_data import Sound
from tests.support.hearing import BilingualTranscriber, hear_all, say, silence, tone_pipeline

KNOWN = ("en", "de", "cy", "pt")


def detected(at_site=(), by_speaker=(), allowed=KNOWN, **probabilities):
    return detect(dict.fromkeys(KNOWN, 1e-4) | probabilities, allowed, at_site, by_speaker)


def hear(*parts, **options):
    pipeline = tone_pipeline(BilingualTranscriber(), **options)
    return hear_all(pipeline, [Sound(0, np.concatenate(parts))])


def test_the_setting_names_one_several_or_any():
    assert allowed_languages(["pt_BR", " DE", "de"], KNOWN) == ("pt", "de")
    assert allowed_languages(["Auto"], KNOWN) == allowed_languages([], KNOWN) == KNOWN
    for wrong in (["german"], ["en", "auto"]):
        with pytest.raises(BadInput, match=wrong[-1]):
            allowed_languages(wrong, KNOWN)


def test_an_accent_is_not_taken_for_a_rare_language():
    assert detected(cy=0.6, en=0.3) == ("en", False)


def test_a_doubtful_phrase_follows_the_site_and_then_the_speaker():
    site = ["de", "de", "de", "pt"]
    assert detected(site, de=0.4, en=0.3, pt=0.3).language == "de"
    assert detected(site, ["pt"], de=0.4, en=0.3, pt=0.3).language == "pt"


def test_clear_speech_outweighs_every_habit():
    assert detected(["en"] * 50, ["en"] * 50, de=0.98, en=0.015) == ("de", True)


def test_a_language_that_is_not_allowed_is_never_chosen():
    assert detected(allowed=("en", "de"), pt=0.9, de=0.09, en=0.001) == ("de", True)


@pytest.mark.parametrize("pause_s", [0.1, 2])
def test_each_speaker_keeps_their_own_words_beside_english(pause_s):
    german, english = hear(say("high", 6), silence(pause_s), say("low", 4))
    assert (german.language, german.original) == ("de", "hoch hoch hoch hoch hoch hoch.")
    assert german.text == "high high high high high high."
    assert (english.language, english.original, english.text) == ("en", None, "low low low low.")


def test_a_named_language_is_not_detected():
    (percept,) = hear(say("low", 2), languages=["de"])
    assert (percept.language, percept.spoken) == ("de", "tief tief.")


def test_words_are_kept_when_no_rendering_can_be_made(monkeypatch):
    monkeypatch.setattr(BilingualTranscriber, "translate", lambda *_: "")
    (percept,) = hear(say("high", 2))
    assert (percept.text, percept.original, percept.language) == ("hoch hoch.", None, "de")


def test_only_doubtful_speech_carries_its_sound():
    parts = say("high", 3), silence(2), say("low", 3)
    assert [bool(p.sound_wav) for p in hear(*parts, keep_doubtful=True)] == [True, False]
    assert not any(percept.sound_wav for percept in hear(*parts))
