# A Parcel, with what its percept has no field for.

Parcel parcel
# The code of the spoken language, such as "de". Empty if it is not known.
string language
# An English rendering of the speech. Empty if that is English.
string english
# The sound of doubtful words, as a 16 kHz mono WAV file, for a second hearing. May be empty.
uint8[] sound_wav
# From another recogniser: one for the speaker, or one for each face. Otherwise empty.
Identity[] identities
