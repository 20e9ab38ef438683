"""The local web app. Pages are made on the server, and one small script adds to them."""
