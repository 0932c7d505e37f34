# An optional pose, with the id of the map that it refers to.

bool valid
geometry_msgs/PoseStamped pose
string map_id
