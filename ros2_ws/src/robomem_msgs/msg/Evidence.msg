# A stored record that supports an answer.

string id
# The record's id in the observation log that it came from, if any.
string source_id
# "utterance", "sighting", "absence", "note", "episode", "fact" and the like.
string type
# Calendar time, also in simulation.
builtin_interfaces/Time time
# The end of a record that covers an interval. Otherwise equal to time.
builtin_interfaces/Time end
string text
# Who spoke an utterance or told a fact, and where; each may be empty.
string speaker
string place
float64 score
