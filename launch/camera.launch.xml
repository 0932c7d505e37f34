<?xml version="1.0" encoding="UTF-8"?>
<!-- One more camera for the nodes of robomem.launch.xml, on this computer or another. -->
<launch>
  <arg name="sigterm_timeout" default="60" description="Seconds that the nodes get after Ctrl-C, to finish what they have heard and seen"/>

  <group>
    <arg name="name" default="second_camera" description="The node's name, and the camera's in the memory"/>
    <arg name="image" default="$(var name)/image" description="Colour image topic, raw or compressed"/>
    <arg name="depth" default="$(var name)/depth" description="Depth image topic, raw or compressed; optional"/>
    <arg name="camera_info" default="$(var name)/camera_info" description="The colour camera's calibration topic; optional"/>
    <arg name="depth_camera_info" default="$(var name)/depth_camera_info" description="The depth camera's calibration topic, if depth is not aligned with colour"/>
    <arg name="tf" default="/tf" description="Transforms; give tf where each robot has its own, as with Nav2's namespaces"/>
    <arg name="tf_static" default="/tf_static" description="Static transforms"/>
    <arg name="cpu_budget" default="$(env ROBOMEM_CPU_BUDGET '')" description="The cores that the nodes on this computer take together, on average; empty for the setting's default"/>
    <arg name="namespace" default="" description="That of the other nodes"/>
    <arg name="use_sim_time" default="false" description="Follow /clock"/>
    <arg name="autostart" default="true" description="False leaves the node unconfigured, for a lifecycle manager"/>
    <arg name="params_file" default="$(find-pkg-share robomem)/launch/parameters.yaml" description="Other parameters"/>
    <arg name="dds_profile" default="$(env ROBOMEM_DDS_PROFILE '')" description="A Fast DDS profile for these nodes alone; empty leaves your set-up as it is"/>

    <set_env name="ROBOMEM_DDS_PROFILE" value="$(var dds_profile)"/>
    <set_env name="ROBOMEM_CPU_BUDGET" value="$(var cpu_budget)"/>

    <node pkg="robomem" exec="vision" name="$(var name)" namespace="$(var namespace)" output="screen"
          ros_args="-p use_sim_time:=$(var use_sim_time) -p autostart:=$(var autostart)">
      <param from="$(var params_file)"/>
      <remap from="image" to="$(var image)"/>
      <remap from="depth" to="$(var depth)"/>
      <remap from="camera_info" to="$(var camera_info)"/>
      <remap from="depth_camera_info" to="$(var depth_camera_info)"/>
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf_static)"/>
    </node>
  </group>
</launch>
