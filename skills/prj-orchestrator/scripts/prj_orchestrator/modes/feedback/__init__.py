"""`prj feedback`: checks what reviewers said against the code and, when asked, acts on it and answers them."""
