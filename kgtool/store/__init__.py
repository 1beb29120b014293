"""The on-disk store. No other package opens an Oxigraph database."""
