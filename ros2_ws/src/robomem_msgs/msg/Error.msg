# The result of a service call. The Reason action uses the same values for the codes it shares.

uint16 NONE=0
uint16 BAD_REQUEST=1
# The reasoner is already serving max_calls calls.
uint16 BUSY=2
uint16 CANCELLED=3
uint16 DEADLINE_EXCEEDED=4
uint16 MODEL_UNAVAILABLE=5
uint16 STORE_FAILURE=6
uint16 GRAPH_UNAVAILABLE=7
uint16 ENDPOINT_FAILURE=8
uint16 SHUTTING_DOWN=9
uint16 INTERNAL_ERROR=10
# Nothing was erased, as the request's confirm flag was not set.
uint16 NOT_CONFIRMED=11
# The reasoner's parameters do not allow this change.
uint16 NOT_ALLOWED=12
# The lifecycle node has been deactivated.
uint16 INACTIVE=13

uint16 code
# One line; empty with NONE.
string message
