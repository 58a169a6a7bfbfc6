"""The paper's experiment: a grid of conditions, each generated, trained and scored."""
