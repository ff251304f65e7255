"""From the bytes of a message to what a mail client would show, in this order:

intake    collects the headers and the body, in bounded memory
mime      parses the body into one tree
parts     decides which leaves of the tree are shown, and decodes them into a `Message`
content   reads the shown parts: `html` for pages, `links` for their targets, `text` for letters

A `Message` is what a lesson stores. Everything after it can change without losing a lesson.
"""
