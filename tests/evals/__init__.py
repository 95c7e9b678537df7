"""How often a real model gets a request right: `make eval`."""
