# The pauses and private places in which nothing may be recorded. The memory node publishes this at
# 5 Hz. It is not latched, because a stale copy could be missing a pause.

# The wall time on the memory's computer. The times below are on the same clock.
builtin_interfaces/Time stamp
string memory_id
# The memory's host and folder. A node on that host reads the rules directly from the folder, which
# also works while the memory node is down.
string host
string folder
# The map that the robot is on.
string map_id
# The most recent recording pauses. The end of an ongoing pause is 0.
int64[] pause_starts_ns
int64[] pause_ends_ns
# The outlines of the private places, and their names in a normalised form.
PrivateRegion[] regions
string[] names
# If this is not empty, nothing may be recorded on any other map, since it lacks the outlines.
string[] drawn_map_ids
# For a robot without localisation: the times at which it was told where it is, and whether each of
# those places is private.
int64[] told_at_ns
bool[] told_private
