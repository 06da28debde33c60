"""Following a running job: importing its files again and again, as one import."""
