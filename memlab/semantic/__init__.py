"""Search by meaning: the client of a second retriever, and the server that memlab ships."""
