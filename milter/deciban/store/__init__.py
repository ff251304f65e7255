"""What is on disk: the LMDB database, backups and recent mail."""
