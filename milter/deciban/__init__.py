"""deciban: a spam-scoring milter whose score is evidence in decibels."""
