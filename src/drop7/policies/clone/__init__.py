"""The root-Q clone, and the search that it guides."""
