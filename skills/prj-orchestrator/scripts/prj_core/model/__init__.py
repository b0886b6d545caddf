"""The records that the parts of the core hand to each other, and their stored forms."""
