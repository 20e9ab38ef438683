"""The command line. Each command parses its arguments, calls the library and prints.

Commands import the library when they run, so that `--help` does not wait for it.
"""
