"""The second retriever that memlab ships: an MCP server that finds passages by meaning. Needs the extra `semantic`."""
