cmake_minimum_required(VERSION 3.16)
project(robomem NONE)

find_package(ament_cmake REQUIRED)

# This package is not in the repository's root, because there it would hide robomem_msgs from colcon
# and rosdep, which do not look inside a package.
get_filename_component(source "${CMAKE_SOURCE_DIR}" REALPATH)
get_filename_component(repository "${source}/../../.." ABSOLUTE)
get_filename_component(venv "${CMAKE_BINARY_DIR}/../../.robomem-venv" ABSOLUTE)

set(ROBOMEM_PYTHON "" CACHE FILEPATH
  "A Python that can import robomem and rclpy. If empty, the build makes one in the workspace.")
if(NOT ROBOMEM_PYTHON)
  # rosdep has no keys for most of the Python dependencies, so they go in a virtual environment.
  set(ROBOMEM_PYTHON "${venv}/bin/python")
  execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import rclpy.node"
    RESULT_VARIABLE lacks_rclpy ERROR_QUIET)
  if(lacks_rclpy)
    message(FATAL_ERROR "${Python3_EXECUTABLE} cannot import rclpy. Leave conda or pyenv, or run "
      "${repository}/scripts/build_workspace.sh in your workspace, which finds ROS's own Python.")
  endif()
  add_custom_command(OUTPUT "${venv}/installed"
    COMMAND "${Python3_EXECUTABLE}" "${repository}/scripts/install_python.py"
      --system-site-packages "${venv}" --editable "${repository}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${venv}/installed"
    DEPENDS "${repository}/pyproject.toml" "${repository}/constraints.txt"
    COMMENT "Installing robomem into ${venv}"
    VERBATIM)
  add_custom_target(python_environment ALL DEPENDS "${venv}/installed")
endif()

foreach(node vision hearing transcripts memory reasoner)
  configure_file(node.sh.in "nodes/${node}" @ONLY)
  install(PROGRAMS "${CMAKE_BINARY_DIR}/nodes/${node}" DESTINATION lib/${PROJECT_NAME})
endforeach()
install(DIRECTORY "${repository}/launch" DESTINATION share/${PROJECT_NAME})

ament_package()
