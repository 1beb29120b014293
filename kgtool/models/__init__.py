"""Language models behind one protocol. Importing this package loads no model library."""
