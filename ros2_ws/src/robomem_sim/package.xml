<?xml version="1.0"?>
<package format="3">
  <name>robomem_sim</name>
  <version>0.1.0</version>
  <description>A Gazebo flat and robot for robomem, with an example planner.</description>
  <maintainer email="maintainers@robomem.invalid">robomem maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robomem</exec_depend>
  <exec_depend>robomem_msgs</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <!-- Gazebo is left out: rosdep would put it on every robot, and on Humble would take Fortress's
       bridge in place of Harmonic's. docs/simulation.md says what to install. -->

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
