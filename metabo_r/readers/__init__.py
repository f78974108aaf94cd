"""One reader per file format, over one table reader."""
