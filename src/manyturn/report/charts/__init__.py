"""Charts as SVG with no script, so the same drawing works in the viewer, the report and a paper."""
