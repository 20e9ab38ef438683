"""Charts as SVG with no script, so that one drawing serves the viewer, the report and a paper."""
