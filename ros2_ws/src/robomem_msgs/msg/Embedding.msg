# A unit vector. Vectors of different models cannot be compared.

# Both fields are empty when there is no vector.
string model
float32[] values
