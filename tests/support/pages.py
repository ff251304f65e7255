"""Generates pages that hide a word, or only seem to, in the ways that HTML and CSS allow."""

import random

PROBE = "PROBE"

_HIDING = """
    display:none | DISPLAY : None | display:/**/none | displ\\61y:n\\6f ne | visibility:hidden
    visibility:collapse | opacity:0 | opacity:.01 | opacity:1% | filter:opacity(0) | font-size:0
    font-size:1px | font-size:1pt | font-size:1 | font:0/0 a | font:1px monospace | font-size:0em
    font-size:calc(5px - 5px) | color:transparent | color:rgba(0,0,0,0) | color:#0000 | color:#fff
    color:rgb(0 0 0 / 1%) | color:hsla(0,0%,0%,0) | color:#fefefe | color:snow | color:ffffff
    color:hsl(0 0% 99%) | color:oklch(1 0 0) | color:rgb(100%,100%,99%)
    color:#000;background:#010101
    color:navy;background-color:navy | background:currentcolor | -webkit-text-fill-color:transparent
    background:black | position:absolute;left:-9999px | position:relative;top:-999px
    position:fixed;right:9999px | position:absolute;left:9999px | margin-left:-9999px
    margin:-9999px 0 0 | text-indent:-9999px | transform:translateX(-9999px) | transform:scale(0)
    scale:0 | height:0;overflow:hidden | max-height:0;overflow:hidden | width:0;overflow:hidden
    max-width:0;overflow-x:clip | line-height:0;overflow:hidden
    width:1px;height:1px;overflow:hidden
    position:absolute;clip:rect(0,0,0,0) | clip-path:inset(50%) | clip-path:circle(0)
    content-visibility:hidden | display:var(--hide) | color:var(--none,white) | --hide:none
    """
_HARMLESS = """
    display:block | display:inline | display:inline-block | display:flex | display:table-cell
    display:contents | display:nonsense | display:none none | mso-hide:all | visibility:visible
    opacity:1 | opacity:.8 | font-size:14px | font-size:medium | font-size:1rem | font-size:100%
    font-size:-1px | font-size:inherit | font-size:initial | font:14px monospace | font:0
    color:red
    color:black | color:inherit | color:nonsense | color:#fffff | color:white;background:#036
    background:white | background:none | background:rgba(0,0,0,.01) | text-shadow:0 0 1px red
    background:linear-gradient(red,blue) | top:-999px | left:-9999px | position:relative
    position:absolute | position:static | position:fixed;top:0;left:0 | margin-left:-2px | height:0
    overflow:hidden | overflow:visible | min-height:30px | padding-bottom:30px | clip:rect(0,0,0,0)
    float:left | padding-left:20px | text-indent:0 | line-height:20px | transform:none
    --hide:block
    content:";display:none;" | x:(;display:none;) | width:200px
    """
_SELECTORS = """
    .a | .b | .A | #i | p | span | div | td | * | div .a | div > .b | p.a | .a.b | .a .b | .a + .b
    .a ~ span | [title] | [class~=b] | div:not(.a) | :is(.a, .c) | :where(.b) | span:first-child
    :nth-child(2) | div:has(.b) | .a:hover | .c | .c, .a | .a, :nonsense | a:link | body div | .\\61
    .a::before | html .b | :root
    """
_AROUND_RULES = """
    @media all{%s} | @media screen{%s} | @media print{%s} | @media not print{%s}
    @media only screen and (max-width:480px){%s} | @media (min-width:1px){%s}
    @media (min-width:481px){%s} | @media (max-width:1px){%s} | @media (width > 900px),print{%s}
    @media (prefers-color-scheme:dark){%s} | @supports (display:block){%s} | @layer x{%s}
    @supports not (display:block){%s} | @media screen{@media (min-width:10em){%s}} | /*%s*/
    <!-- %s --> | @import "none";%s | ;%s | @font-face{font-family:x}%s | body{%s} | @nonsense{%s}
    """
_ELEMENTS = """
    <div@>%s</div> | <div@>%s</div> | <span@>%s</span> | <span@>%s</span> | <p@>%s</p> | <b@>%s</b>
    <table><tr><td@>%s</td></tr></table> | <table@><tr><td>%s</td></tr></table> | <h3@>%s</h3>
    <a href="#"@>%s</a> | <font size="3"@>%s</font> | <font color="#ffffff"@>%s</font>
    <font color="black"@>%s</font> | <table bgcolor="000000"><tr><td@>%s</td></tr></table>
    <i class="a"></i><span@>%s</span> | <div hidden@>%s</div> | <center@>%s</center>
    <details@><summary></summary>%s</details> | <details open@>%s</details> | <ul><li@>%s</li></ul>
    <dialog@>%s</dialog> | <button@>%s</button>
    """


def _choices(table):
    return [each.strip() for line in table.strip().splitlines() for each in line.split(" | ")]


def _declarations(dice):
    picked = [
        dice.choice(_choices(_HIDING if dice.random() < 0.4 else _HARMLESS))
        for _ in range(dice.randint(1, 2))
    ]
    return ";".join(each + "!important" * (dice.random() < 0.12) for each in picked)


def _rule(dice):
    rule = f"{dice.choice(_choices(_SELECTORS))}{{{_declarations(dice)}}}"
    return dice.choice(_choices(_AROUND_RULES)) % rule if dice.random() < 0.4 else rule


def page(number):
    """Holds PROBE once."""
    dice = random.Random(number)
    body = PROBE
    for _ in range(dice.randint(1, 3)):
        attributes = dice.choice(
            ["", ' class="a"', ' class="b"', ' class="a b"', ' id="i"', ' title="t" class="b"']
        )
        if dice.random() < 0.5:
            attributes += f" style='{_declarations(dice)}'"
        body = dice.choice(_choices(_ELEMENTS)).replace("@", attributes).replace("%s", body)
    sheet = "".join(_rule(dice) for _ in range(dice.randint(0, 3)))
    doctype = dice.choice(["", "<!doctype html>"])
    colours = dice.choice(["", "", "", ' bgcolor="#eeeeee" text="#eeeeee"', ' bgcolor="black"'])
    return f"{doctype}<style>{sheet}</style><body{colours}>{body}"
