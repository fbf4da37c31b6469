"""How a host's hooks reach memlab: an MCP server, or one process for each hook."""
