"""The scene, the arm, its scripted actions, and the simulators that act them out."""
