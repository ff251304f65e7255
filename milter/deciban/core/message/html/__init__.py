"""What a browser shows of a page, without laying it out. Where that is in doubt, text is read.

page        walks the document, and collects text and links
look        works out from an element's style whether its text can be seen
stylesheet  finds the rules that apply to an element
conditions  evaluates @media and @supports
properties  turns declarations into the values that `look` needs
syntax      cuts CSS into rules and declarations

turbohtml parses the HTML and matches the selectors. Its own cascade skips @media, and takes three
times as long as all of this.
"""
