# cython: boundscheck=False, wraparound=False, cdivision=True
# mypy: disable-error-code="valid-type, attr-defined"
"""Whether the text of an element can be seen. This is decided here and nowhere else.

It runs for every element of every page, so styles come as packed records and are kept in C structs.
"""

from typing import Any

import cython
from cython.cimports.libc.math import lrint, sqrt
from cython.cimports.libc.string import memcpy, memset

UNSURE = "unsure"
"""A value that is valid, or may be, and is not understood here. It never hides anything."""

# What the walk needs to know of an element, as bits of `Look.traits`.
DRAWN, PARTS_WORDS, REORDERS, IS_SPECK = 1, 2, 4, 8
_DRAWN = cython.declare(cython.int, DRAWN)
_PARTS_WORDS = cython.declare(cython.int, PARTS_WORDS)
_REORDERS = cython.declare(cython.int, REORDERS)
_IS_SPECK = cython.declare(cython.int, IS_SPECK)

# The elements that have rules of their own. An old table is one on a page in quirks mode.
ORDINARY, ROOT, BODY, OLD_TABLE, PICTURE, CONTROL = range(6)
_CONTROL = cython.declare(cython.int, CONTROL)
_ROOT = cython.declare(cython.int, ROOT)
_BODY = cython.declare(cython.int, BODY)
_OLD_TABLE = cython.declare(cython.int, OLD_TABLE)
_PICTURE = cython.declare(cython.int, PICTURE)

_READABLE_PIXELS = cython.declare(cython.const[cython.float], 3.5)
# The least difference from the background that can be read, of 255: #e7e7e7 on white.
_READABLE_CONTRAST = cython.declare(cython.const[cython.float], 24)
_NARROWEST_BOX = cython.declare(cython.const[cython.float], 2)
# Without layout, the place of a box is known only roughly. These shifts are beyond doubt.
_OFF_LEFT = cython.declare(cython.const[cython.float], -900)
_OFF_RIGHT = cython.declare(cython.const[cython.float], 2500)
_OFF_TOP = cython.declare(cython.const[cython.float], -300)
_PERCENT_OF_PHONE = cython.declare(cython.const[cython.float], 3.75)
_NO_LIMIT = cython.declare(cython.const[cython.float], 1e9)

# The kinds of a value: not set, one of these words, or a quantity in one of these units.
_WORDS = (
    *(None, UNSURE, "px", "em", "rem", "%", "number", "colour", "currentcolor", "no", "yes"),
    *("none", "contents", "inline", "inline-block", "block", "flex", "table", "row", "cell"),
    *("static", "sticky", "relative", "absolute", "fixed", "left", "right"),
)
_UNSURE = cython.declare(cython.int, _WORDS.index("unsure"))
_PIXELS = cython.declare(cython.int, _WORDS.index("px"))
_EM = cython.declare(cython.int, _WORDS.index("em"))
_PERCENT = cython.declare(cython.int, _WORDS.index("%"))
_NUMBER = cython.declare(cython.int, _WORDS.index("number"))
_COLOUR = cython.declare(cython.int, _WORDS.index("colour"))
_CURRENT_COLOUR = cython.declare(cython.int, _WORDS.index("currentcolor"))
_YES = cython.declare(cython.int, _WORDS.index("yes"))
_NONE = cython.declare(cython.int, _WORDS.index("none"))
_CONTENTS = cython.declare(cython.int, _WORDS.index("contents"))
_INLINE = cython.declare(cython.int, _WORDS.index("inline"))
_INLINE_BLOCK = cython.declare(cython.int, _WORDS.index("inline-block"))
_BLOCK = cython.declare(cython.int, _WORDS.index("block"))
_FLEX = cython.declare(cython.int, _WORDS.index("flex"))
_ROW = cython.declare(cython.int, _WORDS.index("row"))
_CELL = cython.declare(cython.int, _WORDS.index("cell"))
_STICKY = cython.declare(cython.int, _WORDS.index("sticky"))
_RELATIVE = cython.declare(cython.int, _WORDS.index("relative"))
_ABSOLUTE = cython.declare(cython.int, _WORDS.index("absolute"))
_FIXED = cython.declare(cython.int, _WORDS.index("fixed"))
_LEFT = cython.declare(cython.int, _WORDS.index("left"))
_RIGHT = cython.declare(cython.int, _WORDS.index("right"))

Value = cython.struct(kind=cython.int, number=cython.float, rgb=cython.uint)
"""A colour has its opacity in `number`."""
Setting = cython.struct(field=cython.int, important=cython.int, value=Value)
Style = cython.struct(
    display=Value,
    visibility=Value,
    content_visibility=Value,
    opacity=Value,
    filter_opacity=Value,
    filtered=Value,
    animated=Value,
    font_size=Value,
    line_height=Value,
    colour=Value,
    fill=Value,
    shadow=Value,
    stroke=Value,
    blended=Value,
    background=Value,
    image=Value,
    text_shaped=Value,
    inset_paint=Value,
    position=Value,
    top=Value,
    right=Value,
    bottom=Value,
    left=Value,
    margin_top=Value,
    margin_left=Value,
    padding_top=Value,
    padding_right=Value,
    padding_bottom=Value,
    padding_left=Value,
    indent=Value,
    aligned=Value,
    unwrapped=Value,
    width=Value,
    height=Value,
    max_width=Value,
    max_height=Value,
    min_width=Value,
    min_height=Value,
    clips_x=Value,
    clips_y=Value,
    clip=Value,
    clip_path=Value,
    transform_scale=Value,
    shift_x=Value,
    shift_y=Value,
    scale=Value,
    zoom=Value,
    direction=Value,
    overrides_order=Value,
    floats=Value,
    order=Value,
    reverses=Value,
)
"""The values that win the cascade for one element. `properties` says where each comes from."""
Inherited = cython.struct(
    gone=cython.bint,
    clipped=cython.bint,
    clipped_if_positioned=cython.bint,
    invisible=cython.bint,
    font=cython.float,
    root_font=cython.float,
    scale=cython.float,
    opacity=cython.float,
    flat_lines=cython.bint,
    ink=Value,
    fill=Value,
    body_ink=Value,
    paper=Value,
    # The background of an inline element is not painted behind the blocks in it.
    block_paper=Value,
    # What lies around a background that the text may have left.
    spill_paper=Value,
    canvas=Value,
    outlined=cython.bint,
    displaced=cython.bint,
    x=cython.float,
    y=cython.float,
    indent=cython.float,
    in_positioned=cython.bint,
    stretched=cython.bint,
    aligned=cython.bint,
    unwrapped=cython.bint,
    right_to_left=cython.bint,
)
"""What an element passes on to those inside it."""

_blank_style = cython.declare(Style)
_FIELDS = cython.declare(dict, {n: at for at, n in enumerate(cython.cast(object, _blank_style))})
_KINDS = cython.declare(dict, {word: at for at, word in enumerate(_WORDS)})
_NOT_SET = cython.declare(Value, Value(0, 0, 0))
_NOT_KNOWN = cython.declare(Value, Value(_UNSURE, 0, 0))


def setting(field: str, value: Any, important: bool) -> bytes:
    """Packs None (not set), a word, a truth, a number, (number, unit) or an RGBA colour."""
    packed = cython.declare(Setting, Setting(_FIELDS[field], important, _NOT_SET))
    if type(value) is bool:
        value = "yes" if value else "no"
    elif type(value) is float:
        value = (value, "number")
    if type(value) is not tuple:
        packed.value.kind = _KINDS[value]
    elif len(value) == 2:
        number: cython.double = value[0]
        packed.value = Value(_KINDS[value[1]], max(min(number, 1e6), -1e6), 0)
    else:
        packed.value = Value(_COLOUR, value[3], 0)
        for number in value[:3]:
            packed.value.rgb = packed.value.rgb << 8 | lrint(number)
    return cython.cast(cython.p_char, cython.address(packed))[: cython.sizeof(Setting)]  # type: ignore[no-any-return]


def in_doubt(settings: bytes) -> bytes:
    """Sets the same fields, each to UNSURE."""
    doubtful = bytearray(settings)
    each = cython.cast(cython.pointer[Setting], cython.cast(cython.p_char, doubtful))
    at: cython.size_t
    for at in range(len(settings) // cython.sizeof(Setting)):
        each[at].value = _NOT_KNOWN
    return bytes(doubtful)


@cython.final
@cython.cclass
class Look:
    """How an element looks, given all the elements around it."""

    traits = cython.declare(cython.int, visibility="readonly")
    order = cython.declare(cython.float, visibility="readonly")
    """Its place among its siblings, if that is not as written; else 0."""
    reverses = cython.declare(cython.bint, visibility="readonly")
    """Whether its children run backwards."""
    override = cython.declare(cython.int, visibility="readonly")
    """The code of the character that has the same effect on the order of letters, or 0."""
    is_moved = cython.declare(cython.bint, visibility="readonly")
    """Whether it is a float or a flex item, which need not be shown where it is written."""
    is_flex = cython.declare(cython.bint, visibility="readonly")
    _display: cython.int
    _all: Inherited

    def __init__(self) -> None:
        """The look of an empty page."""
        self.traits, self._display = DRAWN, _BLOCK
        self._all.font = self._all.root_font = 16
        self._all.scale = self._all.opacity = 1
        self._all.ink = self._all.body_ink = Value(_COLOUR, 1, 0)
        self._all.paper = self._all.block_paper = self._all.canvas = Value(_COLOUR, 1, 0xFFFFFF)

    def shows(self, characters: cython.int, flow: cython.int, page: Any) -> bool:
        """Whether so many characters can be read here, at about `flow` pixels down the page."""
        it: cython.pointer[Inherited] = cython.address(self._all)
        if it.font * it.scale < _READABLE_PIXELS or not self._is_drawn(flow):
            return False
        start: cython.float = it.x
        if it.indent > 0 or (it.indent < 0 and page.on_first_line):
            start += it.indent
        # Of a box that is far off, a window shows at most a sliver of each line. An indent moves
        # one line, and what does not fit into that shows.
        if (
            start <= _OFF_LEFT
            and not (it.stretched and it.aligned)
            and (it.x <= _OFF_LEFT or it.unwrapped or start + characters * it.font / 2 < 0)
        ):
            return False
        ink: Value = it.fill if it.fill.kind else it.ink
        if it.outlined or _contrast(ink, it.paper) * it.opacity >= _READABLE_CONTRAST:
            return True
        if it.spill_paper.kind and _contrast(ink, it.spill_paper) >= _READABLE_CONTRAST:
            return True
        if not it.displaced or _contrast(ink, _NOT_KNOWN) < _READABLE_CONTRAST:
            return False
        # Out of its place, text may lie on anything that the page paints, besides its own paper.
        own_paints: cython.int = it.paper.rgb != 0xFFFFFF
        return _contrast(ink, it.canvas) >= _READABLE_CONTRAST or page.paints() > own_paints  # type: ignore[no-any-return]

    def child(
        self, role: cython.int, flow: cython.int, hinted: bytes, ruled: bytes, own: bytes
    ) -> "Look":
        """The look of an element inside this one, by the settings of its tag and attributes, of
        the rules that apply to it, and of its `style`."""
        look: Look = Look.__new__(Look)
        look._all = self._all
        style = cython.declare(Style)
        memset(cython.address(style), 0, cython.sizeof(Style))
        important: cython.ulonglong = _cascade(cython.address(style), hinted, 0)
        _cascade(cython.address(style), own, _cascade(cython.address(style), ruled, important))
        if role == _OLD_TABLE:
            # On old pages a table starts afresh (HTML, 15.3.8).
            look._all.font, look._all.ink, look._all.flat_lines = 16, self._all.body_ink, False
        if role == _CONTROL and style.display.kind == _INLINE:
            style.display.kind = _INLINE_BLOCK
        if _may_hold(style.animated):
            _forget_what_may_change(cython.address(style))
        look._set_font(cython.address(style), self._all.font)
        look._set_box(cython.address(style), self.is_flex)
        look._set_place(cython.address(style), flow)
        look._set_colours(cython.address(style))
        if role in (_ROOT, _BODY):
            # Their background and their overflow are those of the window.
            look._all.canvas, look._all.spill_paper = look._all.paper, _NOT_SET
            look._all.body_ink = look._all.ink
            if role == _ROOT:
                look._all.root_font = look._all.font
        elif look._display != _CONTENTS:
            look._set_clipping(cython.address(style), role == _PICTURE)
        if look._is_drawn(flow):
            look.traits |= _DRAWN
        return look

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_drawn(self, flow: cython.float) -> cython.bint:
        return not (
            self._all.gone
            or self._all.clipped
            or self._all.invisible
            or self._all.opacity * 255 < _READABLE_CONTRAST
            or self._all.y + flow < _OFF_TOP
            or self._all.x >= _OFF_RIGHT
        )

    @cython.cfunc
    def _set_font(self, style: cython.pointer[Style], parent_font: cython.float) -> cython.void:
        it: cython.pointer[Inherited] = cython.address(self._all)
        if style.font_size.kind:
            it.font = parent_font
            it.font = self._pixels(style.font_size, 16, parent_font / 100)
        if style.line_height.kind:
            it.flat_lines = self._pixels(style.line_height, 1, 1) <= 0 < it.font
        if style.zoom.number > 0:
            it.scale *= style.zoom.number
        if style.aligned.kind:
            it.aligned = _may_hold(style.aligned)
        if style.unwrapped.kind:
            it.unwrapped = style.unwrapped.kind == _YES
        if style.direction.kind:
            it.right_to_left = style.direction.kind == _YES
        if style.overrides_order.kind == _YES:
            self.override = 0x202E if it.right_to_left else 0x202D

    @cython.cfunc
    def _set_box(self, style: cython.pointer[Style], in_flex: cython.bint) -> cython.void:
        it: cython.pointer[Inherited] = cython.address(self._all)
        # One that is unsure parts words like a block, and hides as little as an inline element.
        display: cython.int = style.display.kind or _INLINE
        floats: cython.bint = style.floats.kind in (_LEFT, _RIGHT)
        if display == _INLINE and (floats or in_flex or _is_out_of_flow(style)):
            display = _INLINE_BLOCK
        elif display in (_ROW, _CELL) and (floats or in_flex or _is_out_of_flow(style)):
            display = _BLOCK
        self._display = display
        it.gone |= display == _NONE
        if style.visibility.kind:
            it.invisible = style.visibility.kind == _YES
        if in_flex:
            self.order = style.order.number
        elif floats:
            self.order = _NO_LIMIT if style.floats.kind == _RIGHT else -_NO_LIMIT
            it.spill_paper = it.canvas
        if display == _FLEX:
            self.is_flex = True
            self.reverses = (style.reverses.kind == _YES) != it.right_to_left
        if display != _CONTENTS:
            it.opacity *= _share(style.opacity) * _share(style.filter_opacity)
            it.gone |= style.clip_path.kind == _YES
        if style.content_visibility.kind == _YES:
            it.gone |= self._has_own_size() or display == _CELL
        if display >= _BLOCK or display == _UNSURE:
            self.traits |= _PARTS_WORDS
        self.is_moved = floats or in_flex
        if self.is_moved or self.override:
            self.traits |= _REORDERS

    @cython.cfunc
    def _set_place(self, style: cython.pointer[Style], flow: cython.float) -> cython.void:
        """Adds up what moves the element, and takes any doubt as a move back into view."""
        it: cython.pointer[Inherited] = cython.address(self._all)
        if self._display == _CONTENTS:
            return
        inline: cython.bint = self._display in (_INLINE, _UNSURE)
        x: cython.float = 0
        y: cython.float = 0
        if self._display not in (_ROW, _CELL):
            x = self._offset(style.margin_left)
            y = 0 if inline else self._offset(style.margin_top)
            it.stretched |= x < 0 and self._display == _BLOCK and not _is_out_of_flow(style)
        if style.position.kind == _FIXED or (_is_out_of_flow(style) and not it.in_positioned):
            it.x = 0 if _is_length(style.left) or _is_length(style.right) else it.x
            it.y = -flow if _is_length(style.top) or _is_length(style.bottom) else it.y
        if style.position.kind >= _RELATIVE:
            x += self._offset(style.left) if _is_length(style.left) else -self._offset(style.right)
            y += self._offset(style.top) if _is_length(style.top) else -self._offset(style.bottom)
        it.in_positioned |= _is_positioned(style)
        if not inline:
            x += self._offset(style.shift_x)
            y += self._offset(style.shift_y)
            it.scale *= _magnification(style.transform_scale) * _magnification(style.scale)
            if style.indent.kind:
                it.indent = self._offset(style.indent)
        it.displaced |= x < 0 or y < 0 or style.shift_x.kind != 0 or _is_out_of_flow(style)
        it.x += x + self._offset(style.padding_left)
        it.y += y + self._offset(style.padding_top)
        if it.x < 0 and (
            it.x + self._pixels(style.width, 0, 0) > 0 or it.right_to_left or _any_unsure(style)
        ):
            it.x = 0
        if it.y < 0 and (it.y + self._pixels(style.height, 0, 0) > 0 or _any_unsure(style)):
            it.y = 0

    @cython.cfunc
    def _set_colours(self, style: cython.pointer[Style]) -> cython.void:
        it: cython.pointer[Inherited] = cython.address(self._all)
        if style.colour.kind and style.colour.kind != _CURRENT_COLOUR:
            it.ink = style.colour
        if style.fill.kind:
            it.fill = _NOT_SET if style.fill.kind == _CURRENT_COLOUR else style.fill
        it.outlined |= _may_hold(style.shadow) or _may_hold(style.stroke)
        it.outlined |= _may_hold(style.filtered) or _may_hold(style.blended)
        it.outlined |= _may_hold(style.text_shaped)
        is_box: cython.bint = self._display not in (_INLINE, _CONTENTS)
        if is_box:
            it.paper = it.block_paper
        if self._display != _CONTENTS and not it.invisible:
            if style.image.kind or _may_hold(style.inset_paint):
                it.paper = _NOT_KNOWN
            elif style.background.kind:
                current: cython.bint = style.background.kind == _CURRENT_COLOUR
                self._paint(it.ink if current else style.background, style)
        if is_box:
            it.block_paper = it.paper

    @cython.cfunc
    def _paint(self, colour: Value, style: cython.pointer[Style]) -> cython.void:
        it: cython.pointer[Inherited] = cython.address(self._all)
        around: Value = it.paper
        it.paper = _painted_over(around, colour)
        # Text can spill out of a box whose size is set, and off its background.
        if self._has_own_size() and (
            it.flat_lines
            or _is_length(style.height)
            or _is_length(style.max_height)
            or self._room(style.width, style.max_width, _NOT_SET) < 4 * it.font
        ):
            it.spill_paper = around
        elif colour.number == 1 and it.indent >= 0:
            it.spill_paper, it.displaced = _NOT_SET, False

    @cython.cfunc
    def _set_clipping(self, style: cython.pointer[Style], is_picture: cython.bint) -> cython.void:
        it: cython.pointer[Inherited] = cython.address(self._all)
        if _is_out_of_flow(style):
            it.gone |= style.clip.kind == _YES
            # It escapes the boxes that are not its containing block.
            it.clipped = it.clipped_if_positioned and style.position.kind != _FIXED
        if is_picture or style.clips_x.kind == _YES or style.clips_y.kind == _YES:
            height: cython.float = self._room(style.height, style.max_height, style.min_height)
            if it.flat_lines and height == _NO_LIMIT and not is_picture:
                height = self._pixels(style.min_height, 0, _NO_LIMIT)
            height += self._offset(style.padding_top) + self._offset(style.padding_bottom)
            width: cython.float = self._room(style.width, style.max_width, style.min_width)
            width += self._offset(style.padding_left) + self._offset(style.padding_right)
            if it.unwrapped and style.indent.kind == _PERCENT and style.indent.number >= 100:
                it.indent = _OFF_LEFT
            if min(height, width) <= _NARROWEST_BOX and not _any_unsure(style):
                self.traits |= _IS_SPECK
                it.clipped |= self._has_own_size() and not is_picture
        if _is_positioned(style):
            it.clipped_if_positioned = it.clipped

    @cython.cfunc
    @cython.exceptval(check=False)
    def _has_own_size(self) -> cython.bint:
        """Inline elements and tables grow with what they hold."""
        return self._display in (_INLINE_BLOCK, _BLOCK, _FLEX)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _room(self, size: Value, most: Value, least: Value) -> cython.float:
        room: cython.float = self._pixels(size, _NO_LIMIT, _NO_LIMIT)
        room = min(room, self._pixels(most, _NO_LIMIT, _NO_LIMIT))
        return max(room, self._pixels(least, 0, _NO_LIMIT))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _offset(self, length: Value) -> cython.float:
        return self._pixels(length, 0, _PERCENT_OF_PHONE)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _pixels(
        self, length: Value, otherwise: cython.float, percent: cython.float
    ) -> cython.float:
        if not _is_length(length):
            return otherwise
        if length.kind == _PIXELS:
            return length.number
        if length.kind == _PERCENT:
            return length.number * percent
        return length.number * (self._all.font if length.kind == _EM else self._all.root_font)


@cython.cfunc
def _cascade(
    style: cython.pointer[Style], settings: bytes, important: cython.ulonglong
) -> cython.ulonglong:
    """A later setting replaces an earlier one, unless only the earlier one is important.

    Takes and returns a bit for each field whose value is important.
    """
    values = cython.cast(cython.pointer[Value], style)
    one = cython.declare(Setting)
    size: cython.size_t = cython.sizeof(Setting)
    records: cython.p_const_char = settings
    at: cython.size_t
    for at in range(len(settings) // size):
        memcpy(cython.address(one), records + at * size, size)
        if one.important or not important >> one.field & 1:
            values[one.field] = one.value
            important |= cython.cast(cython.ulonglong, one.important) << one.field
    return important


@cython.cfunc
def _forget_what_may_change(style: cython.pointer[Style]) -> cython.void:
    """An animation may end in any state, but cannot start from `display: none`."""
    style.opacity = style.filter_opacity = style.transform_scale = style.scale = _NOT_SET
    style.left = style.top = style.right = style.bottom = style.clip = style.clip_path = _NOT_SET
    style.margin_left = style.margin_top = style.height = style.max_height = _NOT_SET
    style.width = style.max_width = style.shift_y = _NOT_SET
    style.visibility = style.font_size = style.colour = style.shift_x = _NOT_KNOWN


@cython.cfunc
@cython.exceptval(check=False)
def _any_unsure(style: cython.pointer[Style]) -> cython.bint:
    """Whether something that is not understood may move the element, or give it room."""
    return _UNSURE in (
        style.shift_x.kind,
        style.padding_left.kind,
        style.padding_top.kind,
        style.padding_bottom.kind,
        style.min_height.kind,
        style.min_width.kind,
    )


@cython.cfunc
@cython.exceptval(check=False)
def _is_out_of_flow(style: cython.pointer[Style]) -> cython.bint:
    return style.position.kind in (_ABSOLUTE, _FIXED)


@cython.cfunc
@cython.exceptval(check=False)
def _is_positioned(style: cython.pointer[Style]) -> cython.bint:
    return style.position.kind >= _STICKY


@cython.cfunc
@cython.exceptval(check=False)
def _is_length(value: Value) -> cython.bint:
    return _PIXELS <= value.kind <= _PERCENT


@cython.cfunc
@cython.exceptval(check=False)
def _may_hold(value: Value) -> cython.bint:
    return value.kind in (_YES, _UNSURE)


@cython.cfunc
@cython.exceptval(check=False)
def _share(value: Value) -> cython.float:
    return min(max(value.number, 0), 1) if value.kind == _NUMBER else 1


@cython.cfunc
@cython.exceptval(check=False)
def _magnification(value: Value) -> cython.float:
    return value.number if value.kind == _NUMBER else 4 if value.kind == _UNSURE else 1


@cython.cfunc
@cython.exceptval(check=False)
def _primary(colour: Value, shift: cython.int) -> cython.float:
    return colour.rgb >> shift & 255


@cython.cfunc
@cython.exceptval(check=False)
def _painted_over(under: Value, colour: Value) -> Value:
    if colour.kind != _COLOUR or colour.number == 1:
        return colour
    mixed: Value = Value(under.kind, 1, 0)
    shift: cython.int
    for shift in range(0, 24, 8):
        change: cython.float = colour.number * (_primary(colour, shift) - _primary(under, shift))
        mixed.rgb |= cython.cast(cython.uint, _primary(under, shift) + change + 0.5) << shift
    return mixed


@cython.cfunc
@cython.exceptval(check=False)
def _contrast(ink: Value, paper: Value) -> cython.float:
    """The distance between two colours, with each primary weighted as the eye weighs it."""
    if ink.kind != _COLOUR:
        return 255
    if paper.kind != _COLOUR:
        return 255 * ink.number
    red: cython.float = _primary(ink, 16) - _primary(paper, 16)
    green: cython.float = _primary(ink, 8) - _primary(paper, 8)
    blue: cython.float = _primary(ink, 0) - _primary(paper, 0)
    return ink.number * sqrt(0.3 * red * red + 0.59 * green * green + 0.11 * blue * blue)
