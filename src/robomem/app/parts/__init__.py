"""The parts that `Memory` delegates to. Each can be built and tested alone.

`Memory` documents the arguments and errors of the methods that it exposes. Heavy modules are
imported inside the methods that need them, so that a short command starts quickly.
"""
