"""One folder for each language. language.py says what a folder holds, and registry.py lists the folders."""
