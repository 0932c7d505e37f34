# The memory node's acknowledgement of one sender's parcels.

string sender
# Parcels up to this number have arrived.
uint64 received
# Parcels up to this number are in the store, so the sender may delete them.
uint64 stored
