"""The public functions. `manyturn` itself exports them."""
