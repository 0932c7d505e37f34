std_msgs/Header header
string incremental
string final
float64 confidence
string language
