# A record that an erasure would delete or change, or that may concern the entity but is kept.

string id
# "utterance", "note", "fact", "name" and the like.
string type
# Calendar time, also in simulation.
builtin_interfaces/Time time
# For a record that is kept, the text and speaker after the erasure. Each may be empty.
string text
string speaker
# For a record listed under in_doubt: why it may concern the entity.
string reason
