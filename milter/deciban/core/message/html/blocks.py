# cython: language_level=3
"""What a rule or a `style` attribute declares, packed for `look`."""

import re
from typing import Any

import cython

from deciban.core.message.html.look import UNSURE, in_doubt, setting
from deciban.core.message.html.properties import PROPERTIES
from deciban.core.message.html.quantities import InvalidError
from deciban.core.message.html.syntax import PropertyFilter, unescaped, without_comments

Block = tuple[bytes, dict[str, str] | None, list[str] | None]
"""Its packed settings, the custom properties that it defines, and its declarations as written if
one of them uses `var()`."""

declarations_in = PropertyFilter(PROPERTIES).declarations
_contents_in = PropertyFilter(["content"]).declarations

_IMPORTANT = re.compile(r"!\s*important\s*$", re.I)
_STRING = re.compile(r""""((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?""", re.S)

# Mail draws its declarations from a small common stock.
_CACHED_CHARACTERS, _CACHED_DECLARATIONS = 200, 10_000
_known = cython.declare(dict, {})
_known_in_quirks = cython.declare(dict, {})


def block_of(declarations: list[str], quirks: bool = False, unsure: bool = False) -> Block:
    """`unsure` is for a rule that may or may not apply."""
    settings: list[bytes] = []
    variables = unresolved = None
    known: dict[str, Any] = _known_in_quirks if quirks else _known
    for declaration in declarations:
        declared = known.get(declaration)
        if declared is None:
            declared = _declared(declaration, quirks)
            if len(declaration) <= _CACHED_CHARACTERS:
                if len(known) >= _CACHED_DECLARATIONS:
                    known.clear()
                known[declaration] = declared
        if type(declared) is bytes:
            settings.append(in_doubt(declared) if unsure else declared)
        elif type(declared[0]) is str:
            variables = variables or {}
            variables[declared[0]] = "var()" if unsure else declared[1]
        else:
            settings.append(declared[0])
            unresolved = None if unsure else declarations
    return b"".join(settings), variables, unresolved


def generated_text(css: str) -> str:
    """What the `content` property puts in front of an element or behind it."""
    text = ""
    for declaration in _contents_in(css):
        if declaration[:7].lower() == "content" and declaration[7:8] != "-":
            text = "".join([one or other for one, other in _STRING.findall(declaration)])
    return unescaped(text)


@cython.cfunc
def _declared(declaration: str, quirks: bool) -> Any:
    """Its settings; those in a tuple if it uses a variable; or the name and value of a variable."""
    name, _, value = without_comments(declaration).partition(":")
    name = unescaped(name.strip(" \t\r\n\f"))
    if not name.startswith("--") and name.lower() not in PROPERTIES:
        return b""
    important = False
    if "!" in value:
        value, marks = _IMPORTANT.subn("", value)
        important = marks > 0
    value = value.strip(" \t\r\n\f")
    if name.startswith("--"):
        return name, value
    name = name.lower()
    fields, read = PROPERTIES[name]
    value = unescaped(value).lower()
    uses_variable = "var(" in value
    values: Any
    if value in ("inherit", "unset"):
        values = [UNSURE if name == "display" else None] * len(fields)
    elif uses_variable or value in ("initial", "revert", "revert-layer"):
        values = [UNSURE] * len(fields)
    else:
        try:
            values = read(value, quirks)
        except InvalidError:
            return b""
    if type(values) is not list:
        values = [values] * len(fields)
    settings = b"".join([setting(fields[at], values[at], important) for at in range(len(fields))])
    return (settings,) if uses_variable else settings
