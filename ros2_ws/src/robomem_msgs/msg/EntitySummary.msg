# A person, object or place, with when and where it was last observed.

string id
string kind
string label
# Empty if the entity has no name.
string name
# Calendar time; zero if it was never seen or heard.
builtin_interfaces/Time first_seen
builtin_interfaces/Time last_seen
string place
MapPose position
# The number of face and voice samples stored for a person.
uint32 faces
uint32 voices
