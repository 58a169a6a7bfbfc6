"""What `compgen-ros bench` measures: the live captioner beside the paper's model."""
