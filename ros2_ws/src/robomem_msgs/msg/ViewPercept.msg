# The detections in one camera frame. The memory node matches them to known entities later.

# The image's stamp and optical frame.
std_msgs/Header header
# The camera's name, which stays the same from run to run.
string camera
uint32 width
uint32 height
SeenObject[] objects
SeenFace[] faces
# The embedding of the whole frame.
Embedding scene
# The whole frame; empty unless it differs from the last one sent.
uint8[] frame_jpeg
# Downscaled depth, as a 16-bit PNG in millimetres with 0 for unknown. May be empty.
uint8[] depth_png
# The pinhole intrinsics, in pixels of the colour image.
bool intrinsics_valid
float64 fx
float64 fy
float64 cx
float64 cy
Viewpoint viewpoint
