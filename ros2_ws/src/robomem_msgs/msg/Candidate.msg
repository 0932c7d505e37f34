# An alternative location for the object in a where-is answer.

string entity_id
# The location in words, such as "on the desk in the study".
string where
# The place's name, and what the object was on. Either may be empty.
string place
string on
# When the entity was last there, in calendar time.
builtin_interfaces/Time time
# The probability that the entity is at this location now.
bool probability_valid
float64 probability
bool object_pose_valid
geometry_msgs/PoseStamped object_pose
bool approach_pose_valid
geometry_msgs/PoseStamped approach_pose
MapPose seen_from
string map_id
