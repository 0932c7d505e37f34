"""Every error that robomem raises on purpose."""


class RobomemError(Exception):
    """The base class of robomem's errors. The message is one line, fit to show to a user."""


class BadInput(RobomemError):
    """A file, argument or setting is invalid. The command line exits with status 2."""


class MemoryBusy(BadInput):
    """Another process is ingesting into the memory. The message names that process."""


class ModelUnavailable(RobomemError):
    """A model's weights cannot be found, downloaded or loaded, or an extra is not installed."""


class MissingExtra(ModelUnavailable):
    """A feature needs an extra of the package that is not installed."""


class StoreFailure(RobomemError):
    """The memory's files cannot be read or written."""


class GraphUnavailable(RobomemError):
    """Neo4j cannot be reached or refused the request. Unsent changes stay in the outbox."""


class EndpointFailure(RobomemError):
    """The language-model endpoint gave no usable reply, even after retries."""


class Cancelled(RobomemError):
    """The caller cancelled the question before it was answered."""


class DeadlineExceeded(RobomemError):
    """The time allowed for a question (`deadline_s`) ran out before it was answered."""
