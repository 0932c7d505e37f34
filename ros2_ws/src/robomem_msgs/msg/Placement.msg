# A period that an entity spent at one location, or an observation that it is no longer there.

string SEEN=seen
string MOVED=moved
string TOLD=told
string GONE=gone

# Empty when there is no such placement.
string state
builtin_interfaces/Time time
builtin_interfaces/Time end
# The location in words, such as "on the desk in the study".
string where
string place
string on
string[] near
MapPose position
# Width and height, or empty.
float64[] size_m
MapPose seen_from
Evidence[] evidence
