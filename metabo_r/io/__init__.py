"""From files, repositories and tables in memory to a data set."""
