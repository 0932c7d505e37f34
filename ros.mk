# The ROS targets, which the Makefile includes. See docs/own-robot.md.
.PHONY: setup-ros demo-ros reference

setup-ros: setup-demo
	scripts/setup_ros.sh

# Rewrites docs/reference from the code.
reference: setup-ros
	scripts/ros_isolated.sh sh -c 'exec "$$ROBOMEM_PYTHON" scripts/make_reference.py'

# Downloads come first, as the demo itself runs on a network that leads nowhere.
demo-ros: export ROBOMEM_MODEL_SET := $(MODEL_SET)
demo-ros: setup-ros
	.venv/bin/python -m robomem.ros.demo prepare
	scripts/ros_isolated.sh sh -c 'exec "$$ROBOMEM_PYTHON" -m robomem.ros.demo run build/ros/demo'
