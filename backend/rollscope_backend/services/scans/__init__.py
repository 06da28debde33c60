"""Making columns: defining their scans, and serving the scans that run with the user."""
