import subprocess
import sys

import numpy as np
import pytest
from faster_whisper.audio import decode_audio
from faster_whisper.feature_extractor import FeatureExtractor
from scipy import signal

from robomem.demo.recording import HINTS, stage
from robomem.models.audio.whisper import log_mel
from robomem.models.library import ModelLibrary
from robomem.models.thresholds import thresholds_for
from robomem.perception.hearing.pipeline import HearingPipeline
from robomem.perception.hearing.second_hearing import Context, SecondHearing
from robomem.perception.hearing.transcription import Wording
from robomem.records.errors import BadInput
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Frame, Sound
from robomem.records.speech_models import FRAME_SAMPLES
from robomem.sources.opening import open_source
from tests.support.hearing import chunks, hear_all, silence

pytestmark = pytest.mark.models

VOICE_MODELS = ["campplus", "resemblyzer"]
LINE = "I have put the bottle on the kitchen table."


@pytest.fixture(scope="module")
def library():
    return ModelLibrary(fall_back=False)


@pytest.fixture(scope="module")
def speak(library):
    return library.load("synthesis", "piper").speak


@pytest.fixture(scope="module")
def line(speak):
    return np.concatenate([silence(0.25), speak(LINE, "man")])


@pytest.fixture(scope="module")
def whisper(library):
    return library.load("speech", "whisper-base")


def hearing_pipeline(library, voices="campplus", **options):
    return HearingPipeline(
        library.load("voice_activity", "silero-vad"),
        library.load("speech", "whisper-base"),
        library.load("voices", voices),
        thresholds_for(voices),
        library.load("speaker_activity", "pyannote-segmentation"),
        **options,
    )


def reverberant(samples):
    time_s = np.arange(SAMPLE_RATE_HZ // 2) / SAMPLE_RATE_HZ
    tail = np.random.default_rng(0).normal(size=len(time_s)) * 10 ** (-3 * time_s / 0.5)
    return 0.4 * (np.pad(samples, (0, len(tail) - 1)) + signal.fftconvolve(samples, tail / 40))


def telephone(samples):
    band = signal.butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    return signal.sosfilt(band, samples)


@pytest.mark.parametrize("degrade", [lambda samples: samples / 100, reverberant, telephone])
def test_degraded_speech_is_still_heard(library, line, degrade):
    (percept,) = hear_all(hearing_pipeline(library), chunks(degrade(line).astype(np.float32), 1000))
    assert "kitchen table" in percept.text.lower()


def test_whisper_writes_nothing_for_noise_even_with_hints(whisper):
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * SAMPLE_RATE_HZ).astype(np.float32)
    assert whisper.transcribe(noise, ["Ana", "Yusuf"]) == []


@pytest.mark.parametrize("count", [1600, 1759, 30_001, 47_300, 48_000])
def test_the_spectrum_is_that_of_the_whole_padded_window(count):
    samples = np.random.default_rng(count).normal(0, 0.1, count).astype(np.float32)
    features = FeatureExtractor()
    whole = features(np.pad(samples, (0, 3 * SAMPLE_RATE_HZ - count)), padding=0)
    np.testing.assert_allclose(log_mel(features, samples, 3), whole, atol=1e-5)


def test_word_times_follow_the_sound(whisper, speak, line):
    words = whisper.transcribe(np.concatenate([line, silence(2), speak("Thank you.", "man")]))
    assert "".join(word.text for word in words).strip() == f"{LINE} Thank you."
    assert words[-3].end_s == pytest.approx(len(line) / SAMPLE_RATE_HZ - 0.4, abs=0.5)
    assert words[-1].start_s > len(line) / SAMPLE_RATE_HZ + 1.8


def test_language_is_set_by_its_code(library, line):
    (percept,) = hear_all(hearing_pipeline(library, languages=["en-GB"]), [Sound(0, line)])
    assert (percept.text, percept.original, percept.language) == (LINE, None, "en")
    with pytest.raises(BadInput, match="Klingon"):
        hearing_pipeline(library, languages=["Klingon"])


def test_synthesis_repeats_itself(speak):
    np.testing.assert_array_equal(speak("Hello there.", "man"), speak("Hello there.", "man"))


def test_activity_streams_share_no_state(library, line):
    detector = library.load("voice_activity", "silero-vad")
    frames = line[: 40 * FRAME_SAMPLES].reshape(40, -1)
    alone, beside, other = (detector.open_stream() for _ in range(3))
    expected = [alone.speech_probability(frame) for frame in frames]
    for frame, probability in zip(frames, expected, strict=True):
        assert other.speech_probability(0 * frame) < 0.2
        assert beside.speech_probability(frame) == probability
    assert max(expected) > 0.9


@pytest.mark.parametrize("voices", VOICE_MODELS)
def test_a_voice_vector_ignores_loudness_and_survives_odd_sound(library, line, voices):
    embed = library.load("voices", voices).embed
    assert embed(line).cosine(embed(line / 100)) > 0.99
    for odd in (line[8000:8100], silence(1)):
        assert np.isfinite(embed(odd).values).all()


def test_hearing_runs_without_torch(library):
    hearing_pipeline(library)
    script = (
        "import sys; from robomem.models.library import ModelLibrary; library = ModelLibrary()\n"
        "for role in ('voice_activity', 'speech', 'voices'):\n"
        "    library.load(role, library.name_for(role))\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_phone_call_gives_each_woman_her_own_introduction(library, data):
    sound = Sound(0, decode_audio(str(data / "UNSTATED_phone_call" / "sample.wav")))
    texts = [percept.text for percept in hear_all(hearing_pipeline(library), [sound])]
    (diane,) = [text for text in texts if "This is Diane in New Jersey" in text]
    (sheila,) = [text for text in texts if "I'm Sheila" in text]
    assert "Texas" in sheila
    assert "Texas" not in diane
    assert "Jersey" not in sheila


@pytest.fixture(scope="module")
def demo_signals(library, tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.mp4"
    stage(path, library.load("synthesis", "piper"))
    return [item for item in open_source(path).signals(0) if not isinstance(item, Frame)]


@pytest.mark.parametrize("voices", VOICE_MODELS)
def test_the_demo_is_heard_as_two_speakers_with_two_lines_each(library, demo_signals, voices):
    hearing = hearing_pipeline(library, voices)
    hearing.hints = HINTS
    percepts = hear_all(hearing, demo_signals)
    phrases = ["name is Ana ", "drink green tea", "name is David", "allergic to peanuts"]
    for percept, phrase in zip(percepts, phrases, strict=True):
        assert phrase in percept.text
    ana, ana_again, david, david_again = (percept.voice for percept in percepts)
    thresholds = thresholds_for(voices)
    assert min(ana.cosine(ana_again), david.cosine(david_again)) > thresholds.same
    assert ana.cosine(david) < thresholds.different


def test_french_keeps_its_words_and_gains_english(library, data):
    sound = Sound(0, decode_audio(str(data / "fleurs" / "fleurs-fr-000.ogg")))
    (percept,) = hear_all(hearing_pipeline(library), [sound])
    assert percept.language == "fr"
    assert "montagneux" in percept.original
    assert "mountain" in percept.text


def test_the_second_hearing_spells_a_known_name(library, speak):
    hearing = SecondHearing(
        library.load("voice_activity", "silero-vad"),
        library.load("second_hearing", "whisper-small"),
        ["auto"],
    )
    sound = np.concatenate([silence(0.25), speak("Katherine has left her coat here.", "man")])
    first = Wording("Cat Rin has left a goat here.", None, "en")
    second = hearing.hear(sound, first, Context(hints=["Kathryn", "Oluwaseun"]))
    assert second == ("Kathryn has left her coat here.", None, "en")
    assert hearing.hear(silence(2), first, Context()) == first
