"""Which rows of the table each kind of token may take, so that a slot tells its token's kind.

The low bits of a slot are its row. The others are a check, which tells most tokens of one row
apart.
"""

ROW_BITS = 21
TABLE_ROWS = 1 << ROW_BITS

# Each is (first row, number of rows).
TRAIT_ROWS = (0, 1 << 16)
HEADER_ROWS = (1 << 16, 3 << 16)
WORD_ROWS = (1 << 18, 5 << 18)
FRAGMENT_ROWS = (6 << 18, 2 << 18)

MOST_TOKENS = 2048
MOST_TRAITS = 64
