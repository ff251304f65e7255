# cython: boundscheck=False, wraparound=False
"""Letters of other alphabets that pass for Latin ones, read as Latin inside Latin words."""

import unicodedata

import cython

# Each pair is a letter and the Latin one that it looks like; most are from the confusables of
# Unicode (UTS #39). A word of these alone can pass for Latin.
_TWINS = """
    аa сc ԁd еe һh іi јj ӏl оo рp ԛq ѕs ѵv ԝw хx уy үy ёë їï ѐè
    АA ВB СC ЕE ԌG НH ІI ӀI ЈJ КK МM ОO РP ԚQ ЅS ТT ѴV ԜW ХX УY ҮY ЁË ЇÏ
    αa ιi ϳj οo ρp υu νv γy όó ΑA ΒB ΕE ϜF ΗH ΙI ͿJ ΚK ΜM ϺM ΝN ΟO ΡP ΤT ΧX ΥY ΖZ
    ցg հh ոn օo զq սu ՕO ՏS ՍU ԼL ⲥc ⲟo ⲣp ⲤC ⲎH ⲒI ⲔK ⲘM ⲚN ⲞO ⲢP ⲦT ⲬX ⲨY
    ᎪA ᏴB ᏟC ᎠD ᎬE ᏀG ᎻH ᎫJ ᏦK ᏞL ᎷM ᏢP ᎡR ᏒR ᏕS ᏚS ᎢT ᏙV ᎳW ᏔW ᎩY ᏃZ Ꮟb Ꮷd Ꮒh Ꭵi
    ꓮA ꓐB ꓚC ꓓD ꓰE ꓝF ꓖG ꓧH ꓲI ꓙJ ꓗK ꓡL ꓟM ꓠN ꓳO ꓑP ꓣR ꓢS ꓔT ꓴU ꓦV ꓪW ꓫX ꓬY ꓜZ
    ᗅA ᗷB ᑕC ᗞD ᗪD ᖴF ᕼH ᒍJ ᒪL ᗰM ᑎN ᑭP ᖇR ᔕS ᑌU ᐯV ᗯW ⴹE ⵏI ⵔO ⵕQ ⴸV ⵝX
    """
# These are only similar. They count as Latin where a word has real Latin letters too.
_COUSINS = """
    вb ьb Ьb ҽe єe нh кk мm пn гr тt ѡw шw βb ςc εe ϵe ηn κk μu σo τt ωw χx
    քf ռn գq աw ꮯc ꭵi ꮁr ꮪs ꮩv ꮃw ꮓz ⲅr ჿo ყy ഠo ဝo ዐO ሀU ଠO
    """
# Small capitals and phonetic letters, which are Latin themselves.
_LATIN_VARIANTS = """
    ᴀa ʙb ᴄc ᴅd ᴇe ꜰf ɢg ʜh ɪi ᴊj ᴋk ʟl ᴍm ɴn ᴏo ᴘp ꞯq ʀr ꜱs ᴛt ᴜu ᴠv ᴡw ʏy ᴢz
    ɑa ɡg ɩi Ɩl ǀl ƽs ꬲe ꬵf ꞴB ꞲJ ꞳX
    """
_LATIN_FORMS = {ord(pair[0]): pair[1] for pair in (_TWINS + _COUSINS + _LATIN_VARIANTS).split()}

# The kinds of a character, as bits; a word has those of all its letters.
_LATIN = cython.declare(cython.const[cython.uchar], 1)
_TWIN = cython.declare(cython.const[cython.uchar], 2)
_COUSIN = cython.declare(cython.const[cython.uchar], 4)
_FOREIGN = cython.declare(cython.const[cython.uchar], 8)
_NO_LETTER = cython.declare(cython.const[cython.uchar], 16)
_kinds = cython.declare(cython.uchar[0x110000])


@cython.cfunc
def _look_up(code: cython.uint) -> cython.uchar:
    char = chr(code)
    is_latin = unicodedata.name(char, "").startswith("LATIN")
    if code in _LATIN_FORMS:
        return _LATIN | _TWIN if is_latin else _TWIN if char in _TWINS else _COUSIN
    if is_latin:
        return _LATIN
    return _FOREIGN if unicodedata.category(char) in ("Ll", "Lu") else _NO_LETTER


@cython.cfunc
@cython.inline
def _kind(code: cython.uint) -> cython.uchar:
    if not _kinds[code]:
        _kinds[code] = _look_up(code)
    return _kinds[code]


def with_latin_letters(text: str) -> str:
    """Russian and Greek stay as they are, also where a Latin letter has slipped into a word."""
    found: cython.uchar = 0
    char: cython.Py_UCS4
    for char in text:
        found |= _kind(ord(char))
    if not (found & _LATIN and found & (_TWIN | _COUSIN)):
        return text
    # A run is of words that could be either: those that mix alphabets, and those of twins alone.
    runs: list[tuple[int, int]] = []
    any_mixed: cython.bint = False
    run_start: cython.Py_ssize_t = -1
    run_end: cython.Py_ssize_t = 0
    run: cython.uchar = 0
    before: cython.uchar = 0
    word: cython.uchar
    size: cython.Py_ssize_t = len(text)
    at: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t
    while at <= size:
        while at < size and _kind(ord(text[at])) == _NO_LETTER:
            at += 1
        start, word = at, 0
        while at < size and _kind(ord(text[at])) != _NO_LETTER:
            word |= _kind(ord(text[at]))
            at += 1
        if word == _TWIN or (word & _LATIN and word != _LATIN and not word & _FOREIGN):
            run_start, run_end, run = start if run_start < 0 else run_start, at, run | word
            continue
        after: cython.uchar = word if word <= _LATIN else _FOREIGN
        if run_start >= 0:
            # Its neighbours decide.
            mixed: cython.bint = run & _LATIN
            if not (before | after) & _FOREIGN or (mixed and (before | after) & _LATIN):
                runs.append((run_start, run_end))
                any_mixed |= mixed
            run_start, run = -1, 0
        before = after
        at += not word
    if not any_mixed:
        return text
    pieces = []
    done = 0
    for first, end in runs:
        pieces += [text[done:first], text[first:end].translate(_LATIN_FORMS)]
        done = end
    return "".join([*pieces, text[done:]])
