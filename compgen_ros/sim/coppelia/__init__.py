"""CoppeliaSim, through its ZMQ remote API or through PyRep."""
