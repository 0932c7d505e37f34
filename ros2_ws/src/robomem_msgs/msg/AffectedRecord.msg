# A record that an erasure would delete, change or leave in doubt.

string id
# "utterance", "note", "fact", "name" and the like.
string type
# Calendar time, also in simulation.
builtin_interfaces/Time time
# For a record that stays, its words as they would read afterwards. Each may be empty.
string text
string speaker
# Why it is in doubt.
string reason
