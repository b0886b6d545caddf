"""One file or folder for each language. protocol.py says what they answer, and known.py lists them."""
