# A private place's outline on the floor: a polygon, or one point with a radius.

string frame_id
string map_id
float64[] x
float64[] y
float64 radius_m
