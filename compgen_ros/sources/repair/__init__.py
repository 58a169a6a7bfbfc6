"""The one place where a stream is repaired. `chain.py` lists the steps."""
