"""Text reduced to what the eye sees.

characters  drops what is invisible, and gives styled letters their plain forms
order       turns round what is shown backwards
lookalikes  reads letters of other alphabets as the Latin ones that they pass for
binary      leaves out bytes that are no text
repertoire  fixes the version of Unicode
"""

from deciban.core.message.text.binary import without_binary
from deciban.core.message.text.characters import as_seen, clean, count_visible, in_reading_order

__all__ = ["as_seen", "clean", "count_visible", "in_reading_order", "without_binary"]
