# NEO4J_PASSWORD=... docker compose up          Neo4j and the four nodes
# NEO4J_PASSWORD=... docker compose up neo4j    Neo4j alone
name: robomem

services:
  neo4j:
    image: neo4j:5.26
    restart: unless-stopped
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD, of 8 characters or more and no slash}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
    volumes:
      - neo4j:/data

  # It need not wait for Neo4j: changes queue in the memory's outbox until the server answers.
  robomem:
    # The image follows the ROS that is sourced in your shell, and is built again for another.
    image: robomem:${ROS_DISTRO:-jazzy}-${RMW_IMPLEMENTATION:-rmw_fastrtps_cpp}
    pull_policy: never
    build:
      context: .
      args:
        ROS_DISTRO: ${ROS_DISTRO:-jazzy}
        RMW_IMPLEMENTATION: ${RMW_IMPLEMENTATION:-rmw_fastrtps_cpp}
        ROBOMEM_EXTRAS: ${ROBOMEM_EXTRAS-captions}
    restart: unless-stopped
    # DDS finds the robot's other nodes through the host's network and shared memory.
    network_mode: host
    ipc: host
    # Shared memory works only between processes of one user: give that of your other nodes.
    user: ${ROBOMEM_UID:-1000}:${ROBOMEM_GID:-1000}
    init: true
    stop_signal: SIGINT
    stop_grace_period: 75s
    environment:
      NEO4J_URI: bolt://127.0.0.1:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set NEO4J_PASSWORD, of 8 characters or more and no slash}
      # A variable with no value is passed on if your shell has it.
      ROBOMEM_ROBOT:
      ROBOMEM_MODEL_SET:
      ROBOMEM_TIME_ZONE:
      ROBOMEM_LLM_URL:
      ROBOMEM_LLM_MODEL:
      ROBOMEM_LLM_KEY:
      TZ:
      RMW_IMPLEMENTATION:
      ROS_DISCOVERY_SERVER:
      ROS_SUPER_CLIENT:
      ROS_STATIC_PEERS:
      ROS_LOCALHOST_ONLY:
      FASTDDS_BUILTIN_TRANSPORTS:
      FASTRTPS_DEFAULT_PROFILES_FILE:
      FASTDDS_DEFAULT_PROFILES_FILE:
      CYCLONEDDS_URI:
      ZENOH_CONFIG_OVERRIDE:
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
      ROS_AUTOMATIC_DISCOVERY_RANGE: ${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}
    command:
      - ros2
      - launch
      - --noninteractive
      - robomem
      - robomem.launch.xml
      - image:=${IMAGE_TOPIC:-image}
      - depth:=${DEPTH_TOPIC:-depth}
      - camera_info:=${CAMERA_INFO_TOPIC:-camera_info}
      - audio:=${AUDIO_TOPIC:-audio}
    volumes:
      - data:/data
      # Your Fast DDS profile, under the path that its variable names.
      - ${FASTRTPS_DEFAULT_PROFILES_FILE:-/dev/null}:${FASTRTPS_DEFAULT_PROFILES_FILE:-/run/no-profile}:ro
      - ${FASTDDS_DEFAULT_PROFILES_FILE:-/dev/null}:${FASTDDS_DEFAULT_PROFILES_FILE:-/run/no-v3-profile}:ro

volumes:
  neo4j:
  data:
