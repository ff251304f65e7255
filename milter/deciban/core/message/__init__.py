"""From the bytes of a message to what a mail client would show, in this order:

intake   collects the headers and the body in bounded memory, with `lines`
mime     parses the body into one tree, with `decoding`
parts    decides which leaves of the tree are shown, and makes them a `types.Message`
content  reads the shown parts: `html` for pages, `text` for letters, `links` for targets

A `Message` is what a lesson stores. All that comes after it can change without losing a lesson.
"""
