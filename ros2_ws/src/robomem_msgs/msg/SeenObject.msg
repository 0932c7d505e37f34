# One detected object. A person's body is also reported as an object.

# The track id. It stays the same while this camera keeps the object in view.
int64 track
string label
float64 score
# Left, top, right, bottom, in pixels.
float64[4] xyxy
# Empty when unknown.
string colour
# Most detections carry no appearance and no crop.
Embedding appearance
uint8[] crop_jpeg
# The object's centre in the camera's optical frame, in metres.
bool position_valid
geometry_msgs/Point position
# The object's width and height as seen from the camera.
bool size_valid
float64 width_m
float64 height_m
