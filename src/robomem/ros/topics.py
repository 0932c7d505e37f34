"""The names and QoS profiles of the topics between the nodes."""

from rclpy.qos import DurabilityPolicy, QoSProfile

VIEWS = "robomem/views"
SPEECH = "robomem/speech"
PARCELS = "robomem/parcels"
DETAILED_PARCELS = "robomem/detailed_parcels"
RECEIPTS = "robomem/receipts"
MARKERS = "robomem/markers"
#: Each vision node has its own `ANNOTATED` and `DETECTIONS` topics.
ANNOTATED = "robomem/{node}/annotated"
DETECTIONS = "robomem/{node}/detections"
#: The occupancy grid from SLAM or a map server.
MAP = "map"
DIAGNOSTICS = "/diagnostics"
MEMORY_INFO = "robomem/memory_info"
PRIVACY_RULES = "robomem/privacy_rules"
STATUS = "robomem/status"
REASON = "robomem/reason"
ASK = "robomem/ask"

PERCEPT_QOS = QoSProfile(depth=200)
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
