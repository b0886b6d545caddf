"""What a review finds: one file for each kind of finding."""
