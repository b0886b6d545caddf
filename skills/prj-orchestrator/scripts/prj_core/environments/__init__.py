"""Installing a project: choosing its recipe, fetching, building, and keeping the result."""
