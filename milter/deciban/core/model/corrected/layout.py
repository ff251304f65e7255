"""Which rows of the table each kind of token may take, so that a slot tells its token's kind."""

TABLE_ROWS = 1 << 21

# Each is (first row, number of rows).
HEADER_ROWS = (0, 1 << 18)
WORD_ROWS = (1 << 18, 5 << 18)
FRAGMENT_ROWS = (6 << 18, 2 << 18)

MOST_TOKENS = 2048
