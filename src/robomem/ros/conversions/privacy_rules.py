"""Converts privacy rules to and from their ROS message."""

from robomem_msgs import msg

from robomem.app.live.privacy_rules import RulesAnnouncement
from robomem.records.entities import Region
from robomem.records.privacy_rules import PrivacyRules
from robomem.ros.conversions.geometry import time_message

_MAX_PAUSES = 200


def rules_message(announcement: RulesAnnouncement) -> msg.PrivacyRules:
    stamp_ns, rules, address, map_id = announcement
    pauses = rules.pauses_ns[-_MAX_PAUSES:]
    return msg.PrivacyRules(
        stamp=time_message(stamp_ns),
        memory_id=address.memory_id,
        host=address.host,
        folder=address.folder,
        map_id=map_id,
        pause_starts_ns=[start_ns for start_ns, _ in pauses],
        pause_ends_ns=[end_ns for _, end_ns in pauses],
        regions=[
            msg.PrivateRegion(
                frame_id=region.frame,
                map_id=region.map_id,
                x=[float(x) for x, _ in region.points_xy],
                y=[float(y) for _, y in region.points_xy],
                radius_m=float(region.radius_m),
            )
            for region in rules.regions
        ],
        names=sorted(rules.names),
        drawn_map_ids=sorted(rules.drawn_map_ids),
        told_at_ns=[at_ns for at_ns, _ in rules.told_ns],
        told_private=[is_private for _, is_private in rules.told_ns],
    )


def read_rules_message(
    message: msg.PrivacyRules, min_offset_ns: int, max_offset_ns: int
) -> PrivacyRules:
    """Convert the message to rules whose pauses are on this computer's clock.

    This clock is ahead of the memory's by between `min_offset_ns` and `max_offset_ns`. Each pause
    is widened to cover that uncertainty.
    """
    pauses = zip(message.pause_starts_ns, message.pause_ends_ns, strict=True)
    return PrivacyRules(
        pauses_ns=tuple(
            (start + min_offset_ns, end and end + max_offset_ns) for start, end in pauses
        ),
        regions=tuple(
            Region(
                each.frame_id, each.map_id, tuple(zip(each.x, each.y, strict=True)), each.radius_m
            )
            for each in message.regions
        ),
        names=frozenset(message.names),
        drawn_map_ids=frozenset(message.drawn_map_ids),
        told_ns=tuple(zip(message.told_at_ns, message.told_private, strict=True)),
    )
