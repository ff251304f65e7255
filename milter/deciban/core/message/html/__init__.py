"""What a browser shows of a page, without laying it out. Where that is in doubt, text is read.

page        walks the document, and collects text and links
tags        gives each tag the style that a browser starts from
look        works out from an element's style whether its text can be seen
stylesheet  finds the rules that apply to an element
selectors   says what a selector needs of a page
conditions  evaluates @media and @supports
blocks      packs declarations for `look`
properties  reads each property, with `quantities` and `colours`
syntax      cuts CSS into rules and declarations
markup      takes a sample of the tags as they were written

turbohtml parses the HTML and matches the selectors. Its own cascade skips @media, and takes three
times as long as all of this.
"""
