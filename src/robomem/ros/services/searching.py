"""The service with which a planner reports a search."""

from robomem_msgs.srv import ReportSearch

from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.ros.conversions.answers import read_position
from robomem.ros.conversions.geometry import read_pose
from robomem.ros.services.reads import StampConverter


def report_search(
    memory: Memory, to_calendar: StampConverter, request: ReportSearch.Request
) -> ReportSearch.Response:
    stood, at, map_id = request.pose, request.position, memory.settings.map_id
    if not stood.valid:
        raise BadInput("pose must be given, with valid set")
    record = memory.report_search(
        request.entity,
        read_pose(stood.pose, stood.map_id or map_id),
        request.found,
        position=read_position(at.pose, at.map_id or map_id) if at.valid else None,
        at=to_calendar(request.time),
    )
    return ReportSearch.Response(record_id=record.id)
