"""Decodes each supported type of audio message into `Sound`.

| Package | Message | Format |
|---|---|---|
| robomem_msgs | `Audio` | in the message |
| audio_common_msgs (mgonzs13) | `AudioStamped`, `Audio` | in the message |
| audio_common_msgs (ros-drivers) | `AudioData`, `AudioDataStamped` | `AudioInfo`, or given |
"""

from dataclasses import replace
from typing import cast

import av
import numpy as np

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Sound
from robomem.records.times import NS_PER_S
from robomem.sources.messages.audio_formats import (
    MP3_PROBE_BYTES,
    first_mp3_frame,
    is_mp3,
    read_pcm,
    sample_bytes,
)
from robomem.sources.messages.fields import (
    MalformedMessage,
    Message,
    decoding,
    stamp_ns,
    uint8_array,
)
from robomem.sources.options import AudioFormat
from robomem.sources.resampling import SoundStream, frame_samples

#: PortAudio's sample format to the message field, NumPy type and encoding that go with it.
_PORTAUDIO = {
    1: ("float32_data", "<f4", "f32le"),
    2: ("int32_data", "<i4", "s32le"),
    8: ("int16_data", "<i2", "s16le"),
    16: ("int8_data", "i1", "s8"),
    32: ("uint8_data", "u1", "u8"),
}
_STAMP_TOLERANCE_NS = 3 * NS_PER_S // 10


def unpack_audio(message: Message) -> tuple[bytes, AudioFormat | None]:
    """Return a message's audio bytes, and their format if the message states it."""
    with decoding("audio message"):
        body: Message = getattr(message, "audio", message)
        if hasattr(body, "audio_data"):
            if body.info.format not in _PORTAUDIO:
                raise MalformedMessage(f"the audio format {body.info.format} is not supported")
            field, dtype, encoding = _PORTAUDIO[body.info.format]
            data = np.asarray(getattr(body.audio_data, field), dtype=dtype).tobytes()
            return data, AudioFormat(int(body.info.rate), int(body.info.channels), encoding)
        data = uint8_array(body.data).tobytes()
        if hasattr(body, "encoding"):
            return data, AudioFormat(int(body.sample_rate), int(body.channels), body.encoding)
        return data, None


def _with_defaults(own: AudioFormat, given: AudioFormat) -> AudioFormat:
    """Fill the format fields that the publisher left unset from the user's settings."""
    return AudioFormat(
        own.sample_rate_hz or given.sample_rate_hz,
        own.channels or given.channels,
        own.encoding or given.encoding,
    )


class AudioDecoder:
    """Decodes one audio topic in order. A format stated in a message overrides the user's."""

    def __init__(self, given: AudioFormat | None = None) -> None:
        self._given = given or AudioFormat()
        if self._given.encoding and self._given.encoding.lower() != "mp3":
            sample_bytes(self._given.encoding)  # This rejects a misspelt encoding at once.
        self._announced = AudioFormat()
        self._probed_encoding: str | None = None
        #: It can say which channels are heard.
        self.stream = SoundStream(_STAMP_TOLERANCE_NS, self._given.channel)
        self._format: AudioFormat | None = None
        self._mp3: av.AudioCodecContext | None = None
        #: Buffered bytes: an incomplete sample, or audio whose encoding is not yet known.
        self._buffer = b""
        self._buffer_start_ns = 0

    def set_info(self, info: Message) -> None:
        """Take the `AudioInfo` that ros-drivers' capture node publishes beside its data."""
        with decoding("audio info"):
            coding = info.coding_format.strip().lower()
            encoding = info.sample_format if coding in ("", "wave", "wav", "raw", "pcm") else coding
            self._announced = AudioFormat(int(info.sample_rate), int(info.channels), encoding)

    def decode(self, message: Message, received_ns: int) -> list[Sound]:
        data, audio_format = unpack_audio(message)
        when_ns = stamp_ns(message, 0)
        if audio_format is None:
            audio_format = self._external_format()
            if not audio_format.encoding:
                return self._probe(data, when_ns or received_ns)
        else:
            audio_format = _with_defaults(audio_format, self._given)
        if (
            self._format is None and self._buffer
        ):  # The format arrived while bytes were being probed.
            return self._convert(data, audio_format, self._buffer_start_ns)
        return self._convert(data, audio_format, when_ns or received_ns, is_end=not when_ns)

    def flush(self) -> list[Sound]:
        """Return the sound still buffered in the decoder and the resampler at the end of the
        stream.
        """
        sounds = []
        if self._format is None and self._buffer and self._external_format().sample_rate_hz:
            pcm = replace(self._external_format(), encoding="s16le")
            sounds = self._convert(b"", pcm, self._buffer_start_ns)
        if self._mp3:
            for samples, rate_hz in self._decode_mp3(self._mp3, None):
                sounds += self._push(samples, rate_hz, None)
        self._format, self._mp3, self._buffer = None, None, b""
        return sounds + self.stream.flush()

    def _external_format(self) -> AudioFormat:
        given, announced = self._given, self._announced
        return AudioFormat(
            given.sample_rate_hz or announced.sample_rate_hz,
            given.channels or announced.channels or 1,
            given.encoding or announced.encoding or self._probed_encoding,
        )

    def _probe(self, data: bytes, when_ns: int) -> list[Sound]:
        """Buffer bytes of unknown encoding until there are enough to tell MP3 from PCM."""
        if not self._buffer:
            self._buffer_start_ns = when_ns
        self._buffer += data
        if is_mp3(self._buffer):
            self._probed_encoding = "mp3"
        elif len(self._buffer) < MP3_PROBE_BYTES:
            return []
        elif self._external_format().sample_rate_hz:
            self._probed_encoding = "s16le"
        else:
            self._buffer = b""
            raise MalformedMessage(
                "the audio has no known format: publish its AudioInfo,"
                " or give its sample rate, channels and encoding"
            )
        return self._convert(b"", self._external_format(), self._buffer_start_ns)

    def _convert(
        self, data: bytes, audio_format: AudioFormat, when_ns: int, is_end: bool = False
    ) -> list[Sound]:
        """Decode and resample the bytes.

        With `is_end`, `when_ns` is the time of their end, not their start.
        """
        if self._format not in (None, audio_format):
            self._buffer = b""
        self._format = audio_format
        data, self._buffer = self._buffer + data, b""
        if (audio_format.encoding or "").lower() == "mp3":
            if self._mp3 is None:
                self._mp3 = cast(av.AudioCodecContext, av.Codec("mp3float").create())
                # Start at the first whole frame. FFmpeg's parser can mistake the end of a cut frame
                # for a header, and then loses good frames too.
                data = data[first_mp3_frame(data) or 0 :]
            pieces = self._decode_mp3(self._mp3, data) if data else []
        else:
            pieces = [self._decode_pcm(data, audio_format)]
        if is_end:
            when_ns -= sum(len(samples) * NS_PER_S // rate_hz for samples, rate_hz in pieces)
        sounds = []
        for index, (samples, rate_hz) in enumerate(pieces):
            sounds += self._push(samples, rate_hz, None if index else when_ns)
        return sounds

    def _decode_pcm(self, data: bytes, audio_format: AudioFormat) -> tuple[np.ndarray, int]:
        rate_hz, channels = audio_format.sample_rate_hz or 0, audio_format.channels or 0
        if not (1000 <= rate_hz <= 768_000 and 1 <= channels <= 255):
            raise MalformedMessage(f"audio of {channels} channels at {rate_hz} Hz is not supported")
        encoding = audio_format.encoding or ""
        samples = read_pcm(data, encoding, channels)
        self._buffer = data[samples.size * sample_bytes(encoding) :]
        return samples, rate_hz

    @staticmethod
    def _decode_mp3(
        codec: av.AudioCodecContext, data: bytes | None
    ) -> list[tuple[np.ndarray, int]]:
        pieces, failed = [], False
        for packet in codec.parse(data):
            try:
                pieces += [(frame_samples(f), f.sample_rate) for f in codec.decode(packet)]
            except av.FFmpegError:  # A subscriber may join in the middle of a frame.
                failed = True
        if failed and data and not pieces:
            raise MalformedMessage("the audio is not valid MP3")
        return pieces

    def _push(self, samples: np.ndarray, rate_hz: int, stamp_ns: int | None) -> list[Sound]:
        try:
            return self.stream.push(samples, rate_hz, stamp_ns)
        except BadInput as error:
            raise MalformedMessage(str(error)) from error
