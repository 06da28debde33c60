"""Running a scan's function over episodes: in local processes, or on Ray."""
