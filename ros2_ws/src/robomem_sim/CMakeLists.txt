cmake_minimum_required(VERSION 3.16)
project(robomem_sim NONE)

find_package(ament_cmake REQUIRED)

# The nodes run in the same virtual environment as robomem's own.
get_filename_component(workspace "${CMAKE_BINARY_DIR}/../.." ABSOLUTE)
set(ROBOMEM_PYTHON "${workspace}/.robomem-venv/bin/python"
  CACHE FILEPATH "A Python that can import both robomem and rclpy")

foreach(node simulator parameter_bridge stage navigator planner)
  configure_file(node.sh.in "nodes/${node}" @ONLY)
  install(PROGRAMS "${CMAKE_BINARY_DIR}/nodes/${node}" DESTINATION lib/${PROJECT_NAME})
endforeach()
install(DIRECTORY robomem_sim DESTINATION lib/${PROJECT_NAME}/python PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config DESTINATION share/${PROJECT_NAME})

ament_package()
