"""Other people's triple stores, reached by the SPARQL 1.1 Protocol."""
