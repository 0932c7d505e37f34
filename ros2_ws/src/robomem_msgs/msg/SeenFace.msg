# One detected face.

# The track id. It stays the same while this camera keeps the face in view.
int64 track
float64 score
# Left, top, right, bottom, in pixels.
float64[4] xyxy
Embedding embedding
# In [0, 1]. From 0.5 up, the face is good enough to enrol.
float64 quality
uint8[] crop_jpeg
# The face's centre in the camera's optical frame, in metres.
bool position_valid
geometry_msgs/Point position
# One sample of mouth opening for each frame since the last percept.
MouthSample[] mouth
