"""Outside text, such as a reply, as HTML that can run and load nothing."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from manyturn.core.text import printable

_LONGEST_RENDERED, _LONGEST_COLOURED = 100_000, 10_000
_COLOURED = "python py sql json javascript js typescript ts bash sh yaml java c cpp go rust".split()
_BARE_CODE = re.compile(r'\s*(?:\{\s*"|\[\s*[{"]|\[\w+[\w.]*\(|def \w+\(|SELECT )')
# Markdown would take the signs of 2*3*4, x**2 and __init__ for emphasis, and so change them.
_SIGNS = re.compile(r"(?<=[\w)])(?:\*(?=[\w($.])|\*\*(?=[\d(]))|\b__[a-z]+__\b")
_HIDE, _RESTORE = str.maketrans("*_", "\x01\x02"), str.maketrans("\x01\x02", "*_")
_TAG, _DIGITS = re.compile(r'<li value="(\d+)">|<[^>]*>'), re.compile(r"\d+")
_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_PLAIN = Markup('<p class="plain">{}</p>')


def markdown(text: str) -> Markup:
    """Markdown as HTML. Tags, links and images stay as text."""
    shown = printable(text)
    if len(shown) > _LONGEST_RENDERED:
        return _PLAIN.format(shown)
    if _BARE_CODE.match(shown) and "```" not in shown:  # Markdown would drop its indentation.
        return Markup("<pre>{}</pre>").format(shown)
    guarded = _SIGNS.sub(lambda sign: sign[0].translate(_HIDE), shown)
    rendered = _PARSER.render(guarded).translate(_RESTORE)
    visible = html.unescape(_TAG.sub(lambda tag: f"{tag[1]}. " if tag[1] else "", rendered))
    # A table drops the cells that it has no heading for, and a fence the words on its line.
    is_faithful = _DIGITS.findall(visible) == _DIGITS.findall(shown)
    return Markup(rendered) if is_faithful else _PLAIN.format(shown)


def with_code(text: str) -> Markup:
    """Plain text in which `this` is shown as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", html.escape(printable(text))))


def fold_middle(text: str, kept: int) -> tuple[str, str, str]:
    """A text's start, middle and end, cut between words. A short text is all start."""
    if len(text) < 3 * kept:
        return text, "", ""
    cuts = ((text.rfind(" ", at - 40, at), at) for at in (kept, len(text) - kept // 2))
    start, end = (space + 1 or at for space, at in cuts)
    return text[:start], text[start:end], text[end:]


def _coloured(code: str, language: str, attributes: str) -> str:
    if language.lower() not in _COLOURED or len(code) > _LONGEST_COLOURED:
        return ""
    lexer = get_lexer_by_name(language)
    return highlight(code.translate(_RESTORE), lexer, HtmlFormatter(nowrap=True, classprefix="c-"))


def _tag(text: str) -> Callable[..., str]:
    return lambda *_: text


def _item(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """A list item's tag, with the number that was written, so that a browser cannot renumber it."""
    return f'<li value="{tokens[at].info}">' if tokens[at].info else "<li>"


_PARSER = (
    MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _coloured})
    .enable("table")
    # Escapes and entities stay too, since a backslash is more often LaTeX's or a path's.
    .disable(["link", "image", "autolink", "reference", "entity", "escape", "lheading", "code"])
)
# A reply's headings are not the page's, and a cell's alignment would be an inline style.
for _rule, _text in {
    "heading_open": '<p class="heading">',
    "heading_close": "</p>",
    "th_open": "<th>",
    "td_open": "<td>",
}.items():
    _PARSER.add_render_rule(_rule, _tag(_text))
_PARSER.add_render_rule("list_item_open", _item)
