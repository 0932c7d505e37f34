# Something that a planner may want to react to. Ignore the kinds that you do not know.

string PERSON_RECOGNISED=person_recognised
string STRANGER=stranger
string OBJECT_FOUND=object_found
string OBJECT_MOVED=object_moved
string OBJECT_GONE=object_gone
string FACT_LEARNT=fact_learnt
string UNUSUAL_PERSON=unusual_person
string UNUSUAL_OBJECT=unusual_object

string kind
# Calendar time, also in simulation.
builtin_interfaces/Time time
# A readable description of the event.
string text
# For the unusual_* kinds, why the event is unusual. Otherwise empty.
string reason
# The id of the sighting, utterance, absence or fact that caused the event.
string record_id
# The entity that the event is about. Its id is empty for a fact about no known entity.
EntityRef entity
# The place's name; may be empty.
string place
MapPose position
