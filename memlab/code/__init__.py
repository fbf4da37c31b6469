"""The code graph: the definitions, imports and uses in the source files of the library's books."""
