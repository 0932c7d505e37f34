# The memory node publishes this twice a second, and after it stores a parcel.

# The memory's unique id, so that queued percepts are never delivered to a different memory.
string memory_id
# False while the node is inactive or closing.
bool accepting
Receipt[] receipts
