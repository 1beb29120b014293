"""Pages and standard APIs over the library. One module for each group of addresses."""
