"""One file for each command: parse, call the library, print.

Commands import the library when they run, so that `--help` does not wait for it.
"""
