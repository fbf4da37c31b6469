"""The library: documents that the user has added as books, searched where they lie."""
