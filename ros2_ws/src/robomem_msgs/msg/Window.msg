# The time limits of a query, in calendar or simulation time. A zero time is unset.

# Answer only from what was known at this time.
builtin_interfaces/Time as_of
# The period that the query is about.
builtin_interfaces/Time since
builtin_interfaces/Time until
# In place of since and until: a date, or words such as "yesterday morning".
string during
