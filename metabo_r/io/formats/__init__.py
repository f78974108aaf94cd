"""One reader for each tool's export."""
