# A pose from which to look for a thing.

# A goal for navigation, turned towards the spot to look at.
geometry_msgs/PoseStamped pose
string map_id
# The spot to look at, for a robot that can turn its head.
MapPose look_at
# The estimated probability of finding the thing from here, and from no earlier pose of the list.
float64 probability
# The distance to drive from the pose before, or from the robot, in metres.
float64 distance_m
# The spot in words, such as "on the desk in the study".
string where
# The place's name, and the furniture. Either may be empty.
string place
string on
# Why the spot is worth a look, such as "it has been there before".
string reason
