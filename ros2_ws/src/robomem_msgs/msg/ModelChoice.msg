# The model that is used for one role, such as face recognition.

string role
string name
