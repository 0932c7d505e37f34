# The answer of a query service. Its fields are those of the Reason result, without the error.

string ANSWERED=answered
string UNKNOWN=unknown
string AMBIGUOUS=ambiguous

string status
# The id of this answer. A planner passes it to the outcome service.
string answer_id
# One short sentence. A yes/no answer starts with "Yes" or "No".
string answer
float64 confidence
EntityRef[] entities
Evidence[] evidence
Step[] steps
# A warning about how the answer was produced, such as that an LLM endpoint failed. May be empty.
string notice

# The time, duration or count that the answer states, if any. The time is calendar time.
bool time_valid
builtin_interfaces/Time time
bool duration_valid
builtin_interfaces/Duration duration
bool count_valid
uint32 count

# For a where-is answer: the place's name, and what the object is on. Either may be empty.
string place
string on
# True if the object is no longer where it was last seen, so its location is unknown.
bool gone
# The time since the object was last seen.
bool age_valid
builtin_interfaces/Duration age
# Where the object is. Its orientation means nothing.
bool object_pose_valid
geometry_msgs/PoseStamped object_pose
# Where the robot stood when it saw the object, turned to face it: a goal for navigation.
bool approach_pose_valid
geometry_msgs/PoseStamped approach_pose
# The recorded pose from which the object was seen, with its original orientation.
MapPose seen_from
# The id of the map that the poses refer to.
string map_id
# Other places to look, most likely first; may be empty.
Candidate[] candidates

# True if a fleet's shared memory was unreachable, so only this robot's memory was searched.
bool local_only
