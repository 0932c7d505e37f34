<?xml version="1.0" encoding="UTF-8"?>
<!-- The four nodes on the topics of realsense2_camera, which is started apart. Its depth need not
     be aligned. Every argument of robomem.launch.xml works here too. -->
<launch>
  <arg name="sigterm_timeout" default="60" description="Seconds that the nodes get after Ctrl-C, to finish what they have heard and seen"/>

  <group>
    <arg name="camera" default="/camera/camera" description="The driver's /camera_namespace/camera_name; older drivers use just /camera"/>
    <arg name="image" default="$(var camera)/color/image_raw" description="A D405 calls it color/image_rect_raw"/>
    <arg name="camera_info" default="$(var camera)/color/camera_info" description="The colour lens's calibration"/>
    <arg name="depth" default="$(var camera)/depth/image_rect_raw" description="Or aligned_depth_to_color/image_raw"/>
    <arg name="depth_camera_info" default="$(var camera)/depth/camera_info" description="The depth lens's calibration"/>

    <include file="$(find-pkg-share robomem)/launch/robomem.launch.xml"/>
  </group>
</launch>
