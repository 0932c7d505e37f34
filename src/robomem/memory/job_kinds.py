"""Names of the background jobs. They are stored in the queue, so they never change."""

#: Learn from an utterance, a note or a described episode.
FACTS = "facts"
#: Embed a keyframe or crop for search by text.
IMAGE_VECTOR = "image_vector"
#: Describe a closed episode.
CAPTION = "caption"
#: Give a closed episode its scene vector, from its keyframes' vectors.
SCENE_VECTOR = "scene_vector"
#: Index a record that was imported, or whose text model changed.
TEXT_INDEX = "text_index"
#: Weigh an entity's facts against each other again, after a merge or split.
RECONSIDER = "reconsider"
#: Put a fact back in order among those that it bears on, after its recording was moved in time.
REORDER = "reorder"
#: See whether another robot's entity is one that is known already. The Neo4j sync runs it.
RECONCILE = "reconcile"
