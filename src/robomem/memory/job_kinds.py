"""Names of the background jobs. They are stored in the job queue, so they must not change."""

#: Extract facts from an utterance, a note or a captioned episode.
FACTS = "facts"
#: Embed a keyframe or crop for search by text.
IMAGE_VECTOR = "image_vector"
#: Look for any kind of object in a keyframe. Every keyframe gets this job.
SCAN = "scan"
#: The same work, queued once more for a keyframe that should not wait for the older ones.
SCAN_NEW_VIEW = "scan_new_view"
#: Describe a closed episode from its records, and with an endpoint also from its keyframes.
CAPTION = "caption"
#: Compute a closed episode's scene embedding from those of its keyframes.
SCENE_VECTOR = "scene_vector"
#: Transcribe a doubtful utterance again, with a larger model.
SECOND_HEARING = "second_hearing"
#: Teach the object that was held up during an utterance, if there is one.
SHOWING = "showing"
#: Look for the taught objects, after an object got a new sample or a keyframe was scanned.
RECOGNISE = "recognise"
#: Index a record that was imported, or whose text model changed.
TEXT_INDEX = "text_index"
#: Check an entity's facts for duplicates and conflicts again, after a merge or split.
RECONSIDER = "reconsider"
#: Recompute which facts supersede which, after a fact's recording was given a new time.
REORDER = "reorder"
#: Match another robot's entity against those already known. The Neo4j sync runs this job.
RECONCILE = "reconcile"
