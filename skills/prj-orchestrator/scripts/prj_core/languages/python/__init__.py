"""Python: any way of declaring dependencies, installed with uv."""
