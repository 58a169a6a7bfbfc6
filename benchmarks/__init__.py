"""The measurements behind docs/results.md. Run them from the checkout; they are not installed."""
