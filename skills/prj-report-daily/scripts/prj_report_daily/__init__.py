"""The daily digest, and the page behind `prj status --html`."""
