<?xml version="1.0" encoding="UTF-8"?>
<launch>
  <arg name="sigterm_timeout" default="60" description="Seconds that the nodes get after Ctrl-C, to finish what they have heard and seen"/>

  <group>
    <arg name="seed" default="1" description="Chooses the layout and the errors of the sensors"/>
    <arg name="meshes" default="" description="A folder of scanned models; empty for primitives"/>
    <arg name="folder" default="robomem_sim_run" description="Gets the world, the memory and the true poses; take a new one for each run"/>
    <arg name="bridge" default="ros_gz_bridge" description="The package whose parameter_bridge runs: ros_gz_bridge or robomem_sim"/>
    <arg name="paced" default="false" description="Hold Gazebo back while the nodes lag; needs bridge:=robomem_sim"/>
    <arg name="headless" default="true" description="Run without Gazebo's window"/>
    <arg name="params_file" default="$(find-pkg-share robomem_sim)/config/parameters.yaml" description="Parameters of robomem's nodes"/>
    <arg name="dds_profile" default="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(env FASTDDS_DEFAULT_PROFILES_FILE $(find-pkg-share robomem)/launch/fastdds.xml))" description="Fast DDS profile, which the simulated camera needs too"/>

    <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE" value="$(var dds_profile)"/>

    <node pkg="robomem_sim" exec="simulator" name="simulator" namespace="/" output="screen">
      <param name="seed" value="$(var seed)"/>
      <param name="meshes" value="$(var meshes)" type="str"/>
      <param name="folder" value="$(var folder)" type="str"/>
      <param name="paced" value="$(var paced)"/>
      <param name="headless" value="$(var headless)"/>
    </node>
    <node pkg="$(var bridge)" exec="parameter_bridge" name="bridge" namespace="/" output="screen">
      <param name="config_file" value="$(find-pkg-share robomem_sim)/config/bridge.yaml" type="str"/>
      <param name="paced" value="$(var paced)"/>
    </node>
    <node pkg="robomem_sim" exec="stage" name="stage" namespace="/" output="screen">
      <param name="seed" value="$(var seed)"/>
      <param name="meshes" value="$(var meshes)" type="str"/>
      <param name="folder" value="$(var folder)" type="str"/>
    </node>
    <node pkg="robomem_sim" exec="navigator" name="navigator" namespace="/" output="screen"/>
    <node pkg="robomem_sim" exec="planner" name="planner" namespace="/" output="screen">
      <param name="use_sim_time" value="true"/>
    </node>

    <node pkg="robomem" exec="vision" name="vision" namespace="/" output="screen">
      <param from="$(var params_file)"/>
    </node>
    <node pkg="robomem" exec="hearing" name="hearing" namespace="/" output="screen">
      <param from="$(var params_file)"/>
    </node>
    <node pkg="robomem" exec="memory" name="memory" namespace="/" output="screen">
      <param from="$(var params_file)"/>
      <param name="memory" value="$(var folder)/memory" type="str"/>
    </node>
    <node pkg="robomem" exec="reasoner" name="reasoner" namespace="/" output="screen">
      <param from="$(var params_file)"/>
      <param name="memory" value="$(var folder)/memory" type="str"/>
    </node>
  </group>
</launch>
