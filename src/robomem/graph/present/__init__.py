"""The graph of the present, which is derived from the records and kept beside them.

Many queries name their index. On a young graph, Neo4j would plan a scan of all records instead.
"""
