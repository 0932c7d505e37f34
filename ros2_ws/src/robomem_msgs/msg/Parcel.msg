# One percept on its way to the memory node. It is sent again until a Receipt says it is stored.

# The id of the sender's on-disk queue. Leave it empty to send a percept once, with no receipt.
string sender
# The sequence number. It starts at 1 and has no gaps.
uint64 number
# The lowest sequence number that the sender can still resend.
uint64 oldest
# The wall time at which the percept was made.
builtin_interfaces/Time made
# Exactly one of these two holds a percept.
ViewPercept[<=1] view
SpeechPercept[<=1] speech
