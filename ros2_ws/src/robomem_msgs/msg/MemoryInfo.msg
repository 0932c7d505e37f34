# The memory's models and clock offset. The memory node publishes this on a latched topic.

# A memory's embedding models are fixed, so the perception nodes must load the same ones.
ModelChoice[] models
# The offset from simulation time to the calendar time that is stored. Zero outside simulation.
int64 sim_to_calendar_ns
