<?xml version="1.0" encoding="UTF-8"?>
<launch>
  <!-- This is read at shutdown, when the group has ended. Humble cannot set it for one node. -->
  <arg name="sigterm_timeout" default="60" description="Seconds that the nodes get after Ctrl-C, to finish what they have heard and seen"/>

  <!-- The group keeps these arguments and variables from a file that includes this one. Parameters
       go in ros_args, because set_parameter would reach that file's nodes even from a group. -->
  <group>
    <arg name="image" default="image" description="Colour image topic, raw or compressed"/>
    <arg name="depth" default="depth" description="Depth image topic, raw or compressed; optional"/>
    <arg name="camera_info" default="camera_info" description="The colour camera's calibration topic; optional"/>
    <arg name="depth_camera_info" default="depth_camera_info" description="The depth camera's calibration topic, if depth is not aligned with colour"/>
    <arg name="tf" default="/tf" description="Transforms; give tf where each robot has its own, as with Nav2's namespaces"/>
    <arg name="tf_static" default="/tf_static" description="Static transforms"/>
    <arg name="map" default="map" description="The nav_msgs/OccupancyGrid topic; optional"/>
    <arg name="external_detector" default="false" description="Take objects from the detections topic, and load no detector"/>
    <arg name="detections" default="detections" description="Your detector's vision_msgs/Detection2DArray topic"/>
    <arg name="audio" default="audio" description="Microphone topic: robomem_msgs/Audio or audio_common_msgs"/>
    <arg name="audio_info" default="audio_info" description="Format topic of an audio_capture microphone"/>
    <arg name="speaking" default="speaking" description="A std_msgs/Bool topic that is true while the robot speaks; optional"/>
    <arg name="hearing" default="hearing" description="hearing listens to the audio topic; transcripts takes the words and speakers from ROS4HRI instead"/>
    <arg name="hri_faces" default="false" description="Take faces and person ids from ROS4HRI, and load no face model"/>
    <arg name="hri_publish" default="false" description="Publish the known people under /humans/persons, for ROS4HRI"/>
    <arg name="memory" default="$(env ROBOMEM_MEMORY '')" description="The memory's folder; empty for that of the robomem command"/>
    <arg name="model_set" default="$(env ROBOMEM_MODEL_SET '')" description="default or permissive; empty for the memory's own"/>
    <arg name="cpu_budget" default="$(env ROBOMEM_CPU_BUDGET '')" description="The cores that the nodes on this computer take together, on average; empty for the setting's default"/>
    <arg name="allow_erasing" default="false" description="Let anyone on the ROS network call forget and forget_between"/>
    <arg name="namespace" default="" description="Namespace of the nodes and their topics"/>
    <arg name="use_sim_time" default="false" description="Follow /clock"/>
    <arg name="autostart" default="true" description="False leaves the nodes unconfigured, for a lifecycle manager"/>
    <arg name="params_file" default="$(find-pkg-share robomem)/launch/parameters.yaml" description="Other parameters"/>
    <arg name="dds_profile" default="$(env ROBOMEM_DDS_PROFILE '')" description="A Fast DDS profile for these nodes alone; empty leaves your set-up as it is"/>

    <set_env name="ROBOMEM_DDS_PROFILE" value="$(var dds_profile)"/>
    <!-- As parameters, these would override those of params_file even when they are empty. -->
    <set_env name="ROBOMEM_MEMORY" value="$(var memory)"/>
    <set_env name="ROBOMEM_MODEL_SET" value="$(var model_set)"/>
    <set_env name="ROBOMEM_CPU_BUDGET" value="$(var cpu_budget)"/>

    <node pkg="robomem" exec="vision" name="vision" namespace="$(var namespace)" output="screen"
          ros_args="-p use_sim_time:=$(var use_sim_time) -p autostart:=$(var autostart) -p external_detector:=$(var external_detector) -p hri_faces:=$(var hri_faces)">
      <param from="$(var params_file)"/>
      <remap from="image" to="$(var image)"/>
      <remap from="depth" to="$(var depth)"/>
      <remap from="camera_info" to="$(var camera_info)"/>
      <remap from="depth_camera_info" to="$(var depth_camera_info)"/>
      <remap from="detections" to="$(var detections)"/>
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf_static)"/>
    </node>

    <node pkg="robomem" exec="$(var hearing)" name="hearing" namespace="$(var namespace)" output="screen"
          ros_args="-p use_sim_time:=$(var use_sim_time) -p autostart:=$(var autostart)">
      <param from="$(var params_file)"/>
      <remap from="audio" to="$(var audio)"/>
      <remap from="audio_info" to="$(var audio_info)"/>
      <remap from="speaking" to="$(var speaking)"/>
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf_static)"/>
    </node>

    <node pkg="robomem" exec="memory" name="memory" namespace="$(var namespace)" output="screen"
          ros_args="-p use_sim_time:=$(var use_sim_time) -p autostart:=$(var autostart) -p hri_publish:=$(var hri_publish)">
      <param from="$(var params_file)"/>
      <remap from="map" to="$(var map)"/>
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf_static)"/>
    </node>

    <node pkg="robomem" exec="reasoner" name="reasoner" namespace="$(var namespace)" output="screen"
          ros_args="-p use_sim_time:=$(var use_sim_time) -p autostart:=$(var autostart) -p allow_erasing:=$(var allow_erasing)">
      <param from="$(var params_file)"/>
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf_static)"/>
    </node>
  </group>
</launch>
