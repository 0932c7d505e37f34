# A fact that the memory has learnt, with its confidence and its source.

string id
string kind
string text
# When the fact was learnt.
builtin_interfaces/Time time
float64 weight
# The confidence that the fact is still true. It decays while nothing confirms the fact.
float64 confidence
# True if the fact was reported by someone other than the person it is about.
bool hearsay
string teller
string subject_id
# The period in which the fact is true. A bound is zero if it is unknown.
builtin_interfaces/Time valid_from
builtin_interfaces/Time valid_until
# The newer fact that replaced this one. Its id is empty while this fact is current.
Evidence superseded_by
string[] observation_ids
