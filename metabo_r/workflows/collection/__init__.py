"""The benchmark over many studies: their tasks, a resumable run, and its summary."""
