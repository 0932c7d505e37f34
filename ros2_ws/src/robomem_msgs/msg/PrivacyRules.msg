# What must not be recorded. The memory node publishes this five times a second, freshly read from
# the store. It is not latched, since an old copy may lack a pause.

# The wall time on the memory's computer. The times below are on the same clock.
builtin_interfaces/Time stamp
string memory_id
# Where the memory is. A node on that computer reads the rules there, also while no memory node runs.
string host
string folder
# The map that the robot is on.
string map_id
# The latest pauses. The end of a pause that still holds is 0.
int64[] pause_starts_ns
int64[] pause_ends_ns
# The outlines of the private places, and their names in a normalised form.
PrivateRegion[] regions
string[] names
# For a robot without poses: when it was last told where it is, and whether that place is private.
int64[] told_at_ns
bool[] told_private
