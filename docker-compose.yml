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
    build: .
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
      ROBOMEM_ROBOT:
      ROBOMEM_MODEL_SET:
      ROBOMEM_TIME_ZONE:
      ROBOMEM_LLM_URL:
      ROBOMEM_LLM_MODEL:
      ROBOMEM_LLM_KEY:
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

volumes:
  neo4j:
  data:
