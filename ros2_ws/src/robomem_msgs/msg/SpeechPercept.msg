# One transcribed speech segment from one speaker. The memory node identifies the speaker later.

# The stamp is when the words began.
std_msgs/Header header
builtin_interfaces/Time end
string text
float64 confidence
# The speaker embedding. Empty if the segment is too short.
Embedding voice
# The seconds of speech from which the speaker embedding was computed.
float64 voiced_s
# The audio of the speaker embedding, kept so that another model can re-embed it. May be empty.
uint8[] clip_wav
# The RMS level of each 40 ms from the stamp on. It is matched with lip motion to find the speaker.
float64[] loudness
