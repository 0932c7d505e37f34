"""The names and qualities of service by which the nodes talk to each other."""

from rclpy.qos import DurabilityPolicy, QoSProfile

VIEWS = "robomem/views"
SPEECH = "robomem/speech"
PARCELS = "robomem/parcels"
RECEIPTS = "robomem/receipts"
MARKERS = "robomem/markers"
#: One for each vision node.
ANNOTATED = "robomem/{node}/annotated"
DETECTIONS = "robomem/{node}/detections"
DIAGNOSTICS = "/diagnostics"
MEMORY_INFO = "robomem/memory_info"
PRIVACY_RULES = "robomem/privacy_rules"
STATUS = "robomem/status"
REASON = "robomem/reason"

PERCEPT_QOS = QoSProfile(depth=200)
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
