"""Reading and checking users' files, and downloading published data sets."""
