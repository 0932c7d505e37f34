"""The service that shows what an erasure would do."""

from collections.abc import Iterable

from robomem_msgs import msg
from robomem_msgs.srv import PreviewForget

from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.records.reports import AffectedRecord, ErasureSummary
from robomem.ros.conversions.answers import calendar_message, entity_message
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.services.reads import Dating


def preview_forget(
    memory: Memory, dated: Dating, request: PreviewForget.Request
) -> PreviewForget.Response:
    if not request.entity:
        if not nanoseconds(request.since):
            raise BadInput("entity or since must be given")
        span = dated(request.since), dated(request.until)
        return _response(memory.forget_between(*span, dry_run=True))
    if nanoseconds(request.since) or nanoseconds(request.until):
        raise BadInput("give an entity or a span of time, not both")
    plan = memory.forget(request.entity, dry_run=True)
    response = _response(plan)
    response.entity = entity_message(plan.entity)
    response.in_doubt = _messages(plan.in_doubt)
    response.maybe_them = list(map(entity_message, plan.maybe_them))
    return response


def _response(plan: ErasureSummary) -> PreviewForget.Response:
    return PreviewForget.Response(
        erased_types=list(plan.erased),
        erased_counts=list(plan.erased.values()),
        erased_records=_messages(record for record in plan.erased_records if record.text),
        erased_entities=list(map(entity_message, plan.erased_entities)),
        facts_about_others=_messages(plan.facts_about_others),
        scrubbed=_messages(plan.scrubbed),
    )


def _messages(records: Iterable[AffectedRecord]) -> list[msg.AffectedRecord]:
    return [
        msg.AffectedRecord(
            id=record.id,
            type=record.type,
            time=calendar_message(record.time),
            text=record.text or "",
            speaker=record.speaker or "",
            reason=record.reason or "",
        )
        for record in records
    ]
