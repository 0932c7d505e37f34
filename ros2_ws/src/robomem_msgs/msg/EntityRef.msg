# A person, object or place that the memory knows.

string PERSON=person
string OBJECT=object
string PLACE=place

string id
string kind
# Empty if the entity has no name.
string name
