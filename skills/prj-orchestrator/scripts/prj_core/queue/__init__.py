"""The queue: its entries, their phases, and the pure rules that change them."""
