"""The data set folder: building it, exporting from it, comparing it and publishing it."""
