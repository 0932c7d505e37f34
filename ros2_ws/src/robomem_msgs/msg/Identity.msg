# Who another recogniser, such as a ROS4HRI stack, takes a face or a voice to be.

# Its lasting id for the person, and then any that it merged into that. Empty if it does not know.
string[] ids
# Empty if it has no name for them.
string name
