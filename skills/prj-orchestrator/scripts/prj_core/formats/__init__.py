"""What other people wrote, each format read by its own library: text in, typed records out."""
