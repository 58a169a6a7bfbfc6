"""The networks, the model folder, and the runtimes that execute it."""
