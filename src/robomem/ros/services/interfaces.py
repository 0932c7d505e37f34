"""The names and types of the reasoner's services and topics."""

from rclpy.qos import QoSProfile
from robomem_msgs import srv

from robomem.ros.services.read_dispatch import service_types

WAIT_FOR = "robomem/wait_for"
EVENTS = "robomem/events"
EVENT_QOS = QoSProfile(depth=500)
#: The memory's time zone, latched, so that a client can read and show times as the robot does.
TIME_ZONE = "robomem/time_zone"

#: The read operators that return one answer, and so share the service type `Query`.
QUERIES = tuple(name for name, kind in service_types().items() if kind == "Query")
SERVICES = {
    **{name: getattr(srv, kind) for name, kind in service_types().items()},
    "read": srv.Read,
    "remember": srv.Remember,
    "enroll": srv.Enroll,
    "enroll_object": srv.EnrollObject,
    "name": srv.Name,
    "relabel": srv.Relabel,
    "forget": srv.Forget,
    "forget_between": srv.ForgetBetween,
    "preview_forget": srv.PreviewForget,
    "pause": srv.Pause,
    "resume": srv.Pause,
    "outcome": srv.ReportOutcome,
    "action": srv.RecordAction,
    "task": srv.RecordTask,
    "report_search": srv.ReportSearch,
    "pin": srv.Pin,
    "unpin": srv.Pin,
}


def service(name: str) -> str:
    return f"robomem/{name}"
