"""One module for each shape of chat API."""
