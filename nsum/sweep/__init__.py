"""The sweep engine: grid, store and execution. It knows none of the science."""
