"""What is on disk of the lessons: the LMDB database, and the format of backups."""
