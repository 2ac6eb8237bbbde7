"""Users' text, made fit for a page or a plot."""

import html
import re

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spell out control codes, overrides of the writing direction, and the stray bytes of a file's name."""
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text)


def as_html(value: object) -> str:
    return html.escape(visible(str(value)))
