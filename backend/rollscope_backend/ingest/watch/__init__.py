"""Following a running job: importing its files as they change, all as one import."""
