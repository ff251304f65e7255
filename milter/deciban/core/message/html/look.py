# cython: language_level=3
"""Whether the text of an element can be seen. This is decided here and nowhere else."""

from typing import Any

import cython

from deciban.core.message.html.properties import UNSURE

_READABLE_PIXELS = cython.declare(cython.double, 3.5)
# The least difference from the background that can be read, of 255: #e7e7e7 on white.
_READABLE_CONTRAST = cython.declare(cython.double, 24)
_NARROWEST_BOX = cython.declare(cython.double, 2)
# Without layout, the place of a box is known only roughly. These shifts are beyond doubt.
_OFF_LEFT = cython.declare(cython.double, -900)
_OFF_RIGHT = cython.declare(cython.double, 2500)
_OFF_TOP = cython.declare(cython.double, -300)
_FAR_OFF = cython.declare(cython.double, -4000)
_PERCENT_OF_PHONE = cython.declare(cython.double, 3.75)
_NO_LIMIT = cython.declare(cython.double, 1e9)
_UNSURE = cython.declare(object, UNSURE)
_BLACK, _WHITE = (0.0, 0.0, 0.0, 1.0), (255.0, 255.0, 255.0, 1.0)


@cython.final
@cython.cclass
class Style:
    """The values that win the cascade for one element. `properties` says what they mean."""

    display = cython.declare(object, visibility="public")
    visibility = cython.declare(object, visibility="public")
    content_visibility = cython.declare(object, visibility="public")
    opacity = cython.declare(object, visibility="public")
    filter_opacity = cython.declare(object, visibility="public")
    filtered = cython.declare(object, visibility="public")
    animated = cython.declare(object, visibility="public")
    font_size = cython.declare(object, visibility="public")
    line_height = cython.declare(object, visibility="public")
    colour = cython.declare(object, visibility="public")
    fill = cython.declare(object, visibility="public")
    shadow = cython.declare(object, visibility="public")
    stroke = cython.declare(object, visibility="public")
    blended = cython.declare(object, visibility="public")
    background = cython.declare(object, visibility="public")
    image = cython.declare(object, visibility="public")
    text_shaped = cython.declare(object, visibility="public")
    inset_paint = cython.declare(object, visibility="public")
    position = cython.declare(object, visibility="public")
    top = cython.declare(object, visibility="public")
    right = cython.declare(object, visibility="public")
    bottom = cython.declare(object, visibility="public")
    left = cython.declare(object, visibility="public")
    margin_top = cython.declare(object, visibility="public")
    margin_left = cython.declare(object, visibility="public")
    padding_top = cython.declare(object, visibility="public")
    padding_right = cython.declare(object, visibility="public")
    padding_bottom = cython.declare(object, visibility="public")
    padding_left = cython.declare(object, visibility="public")
    indent = cython.declare(object, visibility="public")
    aligned = cython.declare(object, visibility="public")
    unwrapped = cython.declare(object, visibility="public")
    width = cython.declare(object, visibility="public")
    height = cython.declare(object, visibility="public")
    max_width = cython.declare(object, visibility="public")
    max_height = cython.declare(object, visibility="public")
    min_width = cython.declare(object, visibility="public")
    min_height = cython.declare(object, visibility="public")
    clips_x = cython.declare(object, visibility="public")
    clips_y = cython.declare(object, visibility="public")
    clip = cython.declare(object, visibility="public")
    clip_path = cython.declare(object, visibility="public")
    transform_scale = cython.declare(object, visibility="public")
    shift_x = cython.declare(object, visibility="public")
    shift_y = cython.declare(object, visibility="public")
    scale = cython.declare(object, visibility="public")
    zoom = cython.declare(object, visibility="public")
    direction = cython.declare(object, visibility="public")
    overrides_order = cython.declare(object, visibility="public")
    floats = cython.declare(object, visibility="public")
    order = cython.declare(object, visibility="public")
    reverses = cython.declare(object, visibility="public")
    content = cython.declare(object, visibility="public")


@cython.final
@cython.cclass
class Look:
    """How an element looks, given all the elements around it."""

    # These hold for the element alone.
    display = cython.declare(str, visibility="readonly")
    order = cython.declare(cython.double, visibility="readonly")
    """Its place among its siblings, if that is not as written; else 0."""
    reverses = cython.declare(cython.bint, visibility="readonly")
    """Whether its children run backwards."""
    override = cython.declare(str, visibility="readonly")
    """The character that has the same effect on the order of its letters, if any."""
    content = cython.declare(str, visibility="readonly")
    is_speck = cython.declare(cython.bint, visibility="readonly")
    """Whether its own box is too small for anything."""
    rise = cython.declare(cython.double, visibility="readonly")
    """The height that it asks for."""
    # These pass on to its children.
    variables = cython.declare(dict, visibility="public")
    _gone: cython.bint
    _clipped: cython.bint
    _clipped_with_positioned: cython.bint
    _invisible: cython.bint
    _font: cython.double
    _root_font: cython.double
    _flat_lines: cython.bint
    _scale: cython.double
    _opacity: cython.double
    _ink: Any
    _fill: Any
    _body_ink: Any
    _paper: Any
    _block_paper: Any
    """The background without that of inline elements, which is not painted behind a block."""
    _outlined: cython.bint
    _displaced: cython.bint
    _x: cython.double
    _y: cython.double
    _indent: cython.double
    _in_positioned: cython.bint
    _stretched: cython.bint
    _aligned: cython.bint
    _unwrapped: cython.bint
    _right_to_left: cython.bint

    def __init__(self) -> None:
        """The look of an empty page."""
        self.display, self.override, self.content = "block", "", ""
        self._font = self._root_font = 16
        self._scale = self._opacity = 1
        self._ink = self._body_ink = _BLACK
        self._paper = self._block_paper = _WHITE

    def is_drawn(self, flow: cython.double) -> bool:
        """Whether a picture here shows. `flow` is the height of what the page has had so far."""
        return self._is_drawn(flow)  # type: ignore[no-any-return]

    def shows(self, characters: cython.double, flow: cython.double, page: Any) -> bool:
        """Whether so many characters of text can be read here."""
        if self._font * self._scale < _READABLE_PIXELS or not self._is_drawn(flow):
            return False
        width: cython.double = characters * self._font / 2
        if self._is_off_left(self._x + self._indent, width, self._x >= 0 and not self._unwrapped):
            return False
        if self._outlined:
            return True
        ink = self._ink if self._fill is None else self._fill
        if _contrast(ink, self._paper) * self._opacity >= _READABLE_CONTRAST:
            return True
        # Out of its place, text may lie on anything that the page paints.
        return self._displaced and _contrast(ink, _UNSURE) >= _READABLE_CONTRAST and page.paints()  # type: ignore[no-any-return]

    @cython.cfunc
    def _is_drawn(self, flow: cython.double) -> cython.bint:
        return not (
            self._gone
            or self._clipped
            or self._invisible
            or self._opacity * 255 < _READABLE_CONTRAST
            or self._y + flow < _OFF_TOP
            or self._x >= _OFF_RIGHT
        )

    @cython.cfunc
    def _is_off_left(
        self, start: cython.double, width: cython.double, first_line: cython.bint
    ) -> cython.bint:
        if start > _OFF_LEFT or (self._stretched and self._aligned):
            return False
        # Of a long text that is far off, a window shows only a sliver of each line.
        return start + width < 0 or (start < _FAR_OFF and not first_line)

    def child(
        self, tag: str, display: str, blocks: list[Any], flow: cython.double, quirks: bool
    ) -> "Look":
        """The look of an element inside this one. `blocks` are its declarations, weakest first."""
        look: Look = self._inherited()
        style: Style = Style.__new__(Style)
        for block in blocks:
            for field, value in block.normal:
                setattr(style, field, value)
        for block in blocks:
            for field, value in block.important:
                setattr(style, field, value)
        if quirks and tag == "table":
            # The quirks of old pages: a table starts afresh (HTML, 15.3.8).
            look._font, look._ink, look._flat_lines = 16, self._body_ink, False
        if style.animated:
            _forget_what_may_change(style)
        look._set_font(style, self._font)
        look._set_box(style, display, self)
        look._set_place(style, flow)
        look._set_colours(style)
        if tag == "html":
            look._root_font = look._font
        elif tag == "body":
            look._body_ink = look._ink
        # The overflow of these two is that of the window.
        if tag != "html" and tag != "body":
            look._set_clipping(style, tag == "img")
        if style.clip_path is True or style.content_visibility == "hidden":
            look._gone |= style.clip_path is True or look.display not in ("inline", "table", "row")
        return look

    @cython.cfunc
    def _inherited(self) -> "Look":
        look: Look = Look.__new__(Look)
        look.override = look.content = ""
        look.variables = self.variables
        look._gone, look._invisible = self._gone, self._invisible
        look._clipped, look._clipped_with_positioned = self._clipped, self._clipped_with_positioned
        look._font, look._root_font, look._scale = self._font, self._root_font, self._scale
        look._flat_lines, look._opacity = self._flat_lines, self._opacity
        look._ink, look._fill, look._body_ink = self._ink, self._fill, self._body_ink
        look._paper, look._block_paper = self._paper, self._block_paper
        look._outlined, look._displaced = self._outlined, self._displaced
        look._x, look._y, look._indent = self._x, self._y, self._indent
        look._in_positioned, look._stretched = self._in_positioned, self._stretched
        look._aligned, look._unwrapped = self._aligned, self._unwrapped
        look._right_to_left = self._right_to_left
        return look

    @cython.cfunc
    def _set_font(self, style: Style, parent_font: cython.double) -> None:
        if style.font_size is not None:
            self._font = parent_font
            self._font = self._pixels(style.font_size, 16, parent_font / 100)
        if style.line_height is not None:
            self._flat_lines = self._pixels(style.line_height, 1, 1) <= 0 < self._font
        if type(style.zoom) is float and style.zoom > 0:
            self._scale *= style.zoom
        if style.aligned is not None:
            self._aligned = bool(style.aligned)
        if style.unwrapped is not None:
            self._unwrapped = style.unwrapped is True
        if style.direction is not None:
            self._right_to_left = style.direction == "rtl"
        if style.overrides_order is True:
            self.override = "\u202e" if self._right_to_left else "\u202d"
        if style.content is not None and style.content is not _UNSURE:
            self.content = style.content

    @cython.cfunc
    def _set_box(self, style: Style, display: str, parent: "Look") -> None:
        if style.display is not None and style.display is not _UNSURE:
            display = style.display
        floats: cython.bint = style.floats == "left" or style.floats == "right"
        if display == "none":
            self._gone = True
        elif display == "inline" and (floats or _is_out_of_flow(style) or parent.display == "flex"):
            display = "inline-block"
        self.display = display
        if style.visibility is not None:
            self._invisible = style.visibility == "hidden" or style.visibility == "collapse"
        if parent.display == "flex":
            self.order = style.order if type(style.order) is float else 0
        elif floats:
            self.order = _NO_LIMIT if style.floats == "right" else -_NO_LIMIT
            self._displaced = True
        if display == "flex":
            self.reverses = (style.reverses is True) != self._right_to_left
        if display != "contents":
            self._opacity *= _factor(style.opacity) * _factor(style.filter_opacity)

    @cython.cfunc
    def _set_place(self, style: Style, flow: cython.double) -> None:
        """Adds up what moves the element, taking any doubt as a move back into view."""
        if self.display == "contents":
            return
        inline: cython.bint = self.display == "inline"
        in_table: cython.bint = self.display == "cell" or self.display == "row"
        x: cython.double = 0
        y: cython.double = 0
        if not in_table:
            x = self._offset(style.margin_left)
            y = 0 if inline else self._offset(style.margin_top)
            self._stretched |= x < 0 and self.display == "block" and not _is_out_of_flow(style)
        if style.position is not None and style.position != "static":
            if style.position == "fixed" or (_is_out_of_flow(style) and not self._in_positioned):
                self._x = 0 if _is_length(style.left) or _is_length(style.right) else self._x
                self._y = -flow if _is_length(style.top) or _is_length(style.bottom) else self._y
            if style.position != "sticky":
                x += self._either(style.left, style.right)
                y += self._either(style.top, style.bottom)
            self._displaced |= _is_out_of_flow(style)
            self._in_positioned = True
        if not inline:
            x += self._offset(style.shift_x)
            y += self._offset(style.shift_y)
            self._scale *= _magnification(style.transform_scale) * _magnification(style.scale)
            if style.indent is not None:
                self._indent = self._offset(style.indent)
            self.rise = max(self._pixels(style.height, 0, 0), 0)
        self._displaced |= x < 0 or y < 0 or style.shift_x is not None
        self._x += x + self._offset(style.padding_left)
        self._y += y + self._offset(style.padding_top)
        reach: cython.double = self._x + self._pixels(style.width, 0, 0)
        if self._x < 0 and (reach > 0 or self._right_to_left or _any_unsure(style)):
            self._x = 0
        if self._y < 0 and _any_unsure(style):
            self._y = 0

    @cython.cfunc
    def _set_colours(self, style: Style) -> None:
        if style.colour is not None and style.colour != "currentcolor":
            self._ink = style.colour
        if style.fill is not None:
            self._fill = None if style.fill == "currentcolor" else style.fill
        if style.shadow or style.stroke or style.text_shaped or style.filtered or style.blended:
            self._outlined = True
        if self.display != "inline":
            self._paper = self._block_paper
        if self.display != "contents" and not self._invisible:
            if style.image is not None or style.inset_paint:
                self._paper = _UNSURE
            elif style.background is not None:
                colour = self._ink if style.background == "currentcolor" else style.background
                self._paper = _painted_over(self._paper, colour)
                # Text can spill out of a box whose size is set, and off its background.
                if self.display == "block" or self.display == "inline-block":
                    narrow: cython.bint = self._pixels(style.width, _NO_LIMIT, 10) < 4 * self._font
                    self._displaced |= narrow or _is_length(style.height)
                    self._displaced |= _is_length(style.max_height) or self._flat_lines
        if self.display != "inline":
            self._block_paper = self._paper

    @cython.cfunc
    def _set_clipping(self, style: Style, is_picture: cython.bint) -> None:
        if _is_out_of_flow(style):
            self._gone |= style.clip is True
            # It escapes the boxes that are not its containing block.
            self._clipped = self._clipped_with_positioned and style.position != "fixed"
        if is_picture or style.clips_x is True or style.clips_y is True:
            height: cython.double = self._room(style.height, style.max_height, style.min_height)
            if self._flat_lines and height == _NO_LIMIT and not is_picture:
                height = self._pixels(style.min_height, 0, _NO_LIMIT)
            height += self._offset(style.padding_top) + self._offset(style.padding_bottom)
            width: cython.double = self._room(style.width, style.max_width, style.min_width)
            width += self._offset(style.padding_left) + self._offset(style.padding_right)
            self.is_speck = min(height, width) <= _NARROWEST_BOX and not _any_unsure(style)
            if self.display == "block" or self.display == "inline-block" or self.display == "flex":
                self._clipped |= self.is_speck
        if style.position is not None and style.position != "static":
            self._clipped_with_positioned = self._clipped

    @cython.cfunc
    def _room(self, size: Any, most: Any, least: Any) -> cython.double:
        room: cython.double = self._pixels(size, _NO_LIMIT, _NO_LIMIT)
        room = min(room, self._pixels(most, _NO_LIMIT, _NO_LIMIT))
        return max(room, self._pixels(least, 0, _NO_LIMIT))

    @cython.cfunc
    def _either(self, near: Any, far: Any) -> cython.double:
        return self._offset(near) if _is_length(near) else -self._offset(far)

    @cython.cfunc
    @cython.inline
    def _offset(self, length: Any) -> cython.double:
        return self._pixels(length, 0, _PERCENT_OF_PHONE)

    @cython.cfunc
    @cython.inline
    def _pixels(
        self, length: Any, otherwise: cython.double, percent: cython.double
    ) -> cython.double:
        if type(length) is not tuple:
            return otherwise
        number: cython.double = length[0]
        unit: str = length[1]
        if unit == "px":
            return number
        return number * (
            percent if unit == "%" else self._font if unit == "em" else self._root_font
        )


@cython.cfunc
@cython.inline
def _is_length(value: Any) -> cython.bint:
    return type(value) is tuple


@cython.cfunc
@cython.inline
def _is_out_of_flow(style: Style) -> cython.bint:
    return style.position is not None and style.position in ("absolute", "fixed")


@cython.cfunc
def _any_unsure(style: Style) -> cython.bint:
    """Whether something not understood may move the element, or give it room."""
    return (
        style.shift_x is _UNSURE
        or style.padding_left is _UNSURE
        or style.padding_top is _UNSURE
        or style.padding_bottom is _UNSURE
        or style.min_height is _UNSURE
        or style.min_width is _UNSURE
    )


@cython.cfunc
def _forget_what_may_change(style: Style) -> None:
    """An animation may end in any state, but cannot start from `display: none`."""
    style.opacity = style.filter_opacity = style.transform_scale = style.scale = None
    style.left = style.top = style.right = style.bottom = style.clip = style.clip_path = None
    style.margin_left = style.margin_top = style.height = style.max_height = None
    style.width = style.max_width = style.shift_y = None
    style.visibility = style.font_size = style.colour = style.shift_x = _UNSURE


@cython.cfunc
@cython.inline
def _factor(value: Any) -> cython.double:
    return min(max(value, 0.0), 1.0) if type(value) is float else 1.0


@cython.cfunc
@cython.inline
def _magnification(value: Any) -> cython.double:
    return value if type(value) is float else 4.0 if value is _UNSURE else 1.0


@cython.cfunc
def _painted_over(under: Any, colour: Any) -> Any:
    if type(colour) is not tuple or colour[3] == 1:
        return colour
    alpha: cython.double = colour[3]
    if type(under) is not tuple or alpha == 0:
        return under
    return (*[alpha * colour[at] + (1 - alpha) * under[at] for at in range(3)], 1.0)


@cython.cfunc
def _contrast(ink: Any, paper: Any) -> cython.double:
    """The distance between two colours, with each primary weighted as the eye weighs it."""
    if type(ink) is not tuple:
        return 255
    alpha: cython.double = ink[3]
    if type(paper) is not tuple:
        return 255 * alpha
    red: cython.double = ink[0] - paper[0]
    green: cython.double = ink[1] - paper[1]
    blue: cython.double = ink[2] - paper[2]
    return alpha * (0.3 * red * red + 0.59 * green * green + 0.11 * blue * blue) ** 0.5
