# A chunk of uncompressed sound. A chunk may be of any length.

# The stamp is the time of the first sample. If it is zero, the time of arrival is used.
std_msgs/Header header
uint32 sample_rate
uint8 channels
# The sample format: "s16le", "s32le", "f32le", "u8" and the like.
string encoding
# Interleaved samples.
uint8[] data
