# Where the robot was when it sensed something.

MapPose robot
# The camera's optical frame in the map, or in the best fixed frame that there is.
MapPose camera
# The camera's pose in the odometry frame, for re-anchoring positions after a map correction.
MapPose camera_in_odom
