"""What was judged lately: the queue from the workers, and the indexed file."""
