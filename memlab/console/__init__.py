"""The local web page of `memlab console`. It reads the stores, and changes things only through the command table."""
