"""Every error that robomem raises on purpose."""


class RobomemError(Exception):
    """Base class. The message is one line, fit to show to a user."""


class BadInput(RobomemError):
    """A file, argument or setting is at fault. The command line exits with status 2."""


class MemoryBusy(BadInput):
    """Another process is ingesting into the memory."""


class ModelUnavailable(RobomemError):
    """Weights can be neither found nor downloaded, or do not load."""


class MissingExtra(ModelUnavailable):
    """A feature needs an extra of the package that is not installed."""


class StoreFailure(RobomemError):
    """The memory's files cannot be read or written."""


class GraphUnavailable(RobomemError):
    """Neo4j cannot be reached or refuses us. Changes wait in the outbox."""


class EndpointFailure(RobomemError):
    """The language-model endpoint gave no usable reply, even after retries."""


class Cancelled(RobomemError):
    """The asker withdrew the question."""


class DeadlineExceeded(RobomemError):
    """The time allowed for a question ran out."""
