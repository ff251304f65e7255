"""Several hosts that learn as one, over a Redis stream."""
