# Parameters of the four nodes; docs/reference/ros.md lists them all. Copy this file, and pass the
# copy as params_file:=... Those left out follow the ROBOMEM_* variables, or else their defaults.
/**:
  ros__parameters:
    map_frame: map
    odom_frame: odom
    base_frame: base_link
