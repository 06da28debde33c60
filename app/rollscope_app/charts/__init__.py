"""Pure functions from API replies to Plotly figures. A point carries the link it opens."""
