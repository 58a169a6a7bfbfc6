"""The compgen-ros command, one module per verb."""
