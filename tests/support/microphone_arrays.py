"""Multi-channel recordings of a person and a talking robot, simulated from two mono voices."""

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from robomem.sources.resampling import SoundStream
from tests.support.media_files import joined

RATE_HZ = 16000


def babble(seed, seconds):
    """Return a stand-in for speech: syllables of harmonics, with gaps between them."""
    random, syllables = np.random.default_rng(seed), []
    while sum(map(len, syllables)) < seconds * RATE_HZ:
        count = int(random.uniform(0.12, 0.3) * RATE_HZ)
        phase = 2 * np.pi * np.cumsum(np.linspace(*random.uniform(100, 240, 2), count)) / RATE_HZ
        voiced = sum(random.random() ** 3 * np.sin(n * phase) for n in range(1, 25))
        syllables.append((voiced + 0.2 * random.normal(size=count)) * np.hanning(count))
        syllables.append(np.zeros(int(random.uniform(0.01, 0.15) * RATE_HZ)))
    sound = np.concatenate(syllables)[: int(seconds * RATE_HZ)]
    return 0.05 * sound / sound.std()


def placed(sound, start_s, seconds):
    return np.pad(sound, (int(start_s * RATE_HZ), seconds * RATE_HZ))[: seconds * RATE_HZ]


def delayed(sound, samples):
    return np.pad(sound, (samples, 0))[: len(sound)]


class Room:
    """Its reverberation lasts 0.3 s, and the robot's small loudspeaker distorts a little."""

    def __init__(self, person, own, seed=0):
        self.person, self.own, self._random = person, own, np.random.default_rng(seed)

    def noise(self, level=3e-4):
        return level * self._random.normal(size=len(self.person))

    def microphones(self, count):
        bassless = sosfilt(butter(2, 250, "high", fs=RATE_HZ, output="sos"), self.own)
        played = np.tanh(1.5 * bassless) / 1.5
        return [
            0.3 * self._heard(self.person, 70 + n % 3, 0.5)
            + 0.6 * self._heard(played, 200 + n % 2, 0.15)
            + self.noise()
            for n in range(count)
        ]

    def processed(self):
        """Return the person, 50 ms late, with the echo 30 dB down."""
        return delayed(self.person + 0.03 * delayed(self.own, 200), 800) + self.noise(1e-4)

    def _heard(self, sound, delay, reverberation):
        response = self._random.normal(size=4800) * 10 ** np.linspace(0, -3, 4800)
        response *= reverberation / np.linalg.norm(response)
        response[0] = 1
        return delayed(fftconvolve(sound, response)[: len(sound)], delay)


def layouts(person, own):
    """Return each layout's channels, and which of them are playback."""
    room, dead = Room(person, own), np.zeros_like(person)
    four, quiet = room.microphones(4), Room(person, dead).microphones(4)
    ideal = [0.1 * delayed(person + own, n) for n in (0, 1, 2, 1)]
    return {
        "processed, four microphones and playback": ([room.processed(), *four, own], [5]),
        "the same, with no room or noise": ([person, *ideal, own], [5]),
        "the same, in reverse order": ([own, *four, room.processed()], [0]),
        "the same, with nothing played": ([Room(person, dead).processed(), *quiet, dead], []),
        "four microphones and playback": ([*four, own], [4]),
        "playback first, with no room": ([own, *(each + room.noise() for each in ideal)], [0]),
        "playback in the middle": ([*four[:2], own, *four[2:]], [2]),
        "six microphones and noisy stereo playback": (
            [*room.microphones(6), own + room.noise(1e-4), own + room.noise(1e-4)],
            [6, 7],
        ),
        "a microphone and playback": ([four[0], own], [1]),
        "playback and a microphone": ([own, four[0]], [0]),
        "an inverted pair": ([quiet[0], -quiet[0]], []),
        "a dead channel": ([dead, quiet[0]], []),
        "a channel of loud hiss": ([room.noise(0.1), quiet[0]], []),
        "a faint copy": ([person, np.round(person * 0.02 * 2**15) / 2**15], []),
        "a lapel microphone and a far one": ([quiet[0], person + room.noise(1e-4)], []),
        "one microphone louder than the rest": ([*quiet[:3], 4 * quiet[3]], []),
    }


def mix(channels, chunk=1024):
    """Return the mono sound, and the stream that made it."""
    samples, stream = np.stack(channels, axis=1).astype(np.float32), SoundStream(10**9)
    chunks = (samples[at : at + chunk] for at in range(0, len(samples), chunk))
    sounds = [sound for each in chunks for sound in stream.push(each, RATE_HZ, None)]
    return joined(sounds + stream.flush()), stream
