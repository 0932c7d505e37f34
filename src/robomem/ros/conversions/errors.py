"""Maps exceptions to the error codes that the action and the services share."""

from robomem_msgs.msg import Error

from robomem.records import errors
from robomem.records.errors import Cancelled, DeadlineExceeded

_CODES = {
    errors.BadInput: Error.BAD_REQUEST,
    Cancelled: Error.CANCELLED,
    DeadlineExceeded: Error.DEADLINE_EXCEEDED,
    errors.ModelUnavailable: Error.MODEL_UNAVAILABLE,
    errors.StoreFailure: Error.STORE_FAILURE,
    errors.GraphUnavailable: Error.GRAPH_UNAVAILABLE,
    errors.EndpointFailure: Error.ENDPOINT_FAILURE,
}


def error_code(error: Exception) -> int:
    codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return next(codes, Error.INTERNAL_ERROR)
