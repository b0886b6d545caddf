"""One folder for each language. protocol.py defines what they implement, and registry.py lists them."""
