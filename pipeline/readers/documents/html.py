"""A web page: its text, and what it says about its own address, licence and use."""

import re
from typing import Any

import msgspec
from resiliparse.parse.html import HTMLTree

from ..base import limits
from ..base.content import Content, joined
from ..base.records import Record, Rejection, Unreadable
from ..markup.xhtml import as_html
from ..rights.opt_out_tags import page_opt_out
from ..rights.page_license import page_license
from .html_text import page_text
from .page_encoding import decode_page

_DEEP = "* > " * 63 + ":first-child"  # siblings are equally deep, so one of them will do
_TEMPLATE = re.compile("<template", re.IGNORECASE)


def read_html(content: Content) -> Record | Rejection:
    try:
        is_xhtml = ".xhtml" in content.name.lower().rpartition("/")[2]
        return read_page(joined(content.blocks()), content, is_xhtml=is_xhtml)._replace(source_id=content.name)
    except Unreadable as unreadable:
        return unreadable.at(1, content.name)


def read_page(page: bytes, content: Content, label: str | None = None, is_xhtml: bool = False) -> Record:
    """`label` is the charset in the HTTP header, and `is_xhtml` what that or the file's name says."""
    _check_size(page)
    markup, decoding = decode_page(page, content, label, is_html=True)
    markup, settings = markup.removeprefix("\ufeff"), content.settings
    tree = parse_page(markup, is_xhtml)
    root: Any = tree.document
    canonical = root.query_selector('link[rel="canonical" i][href^="http"]')
    title, license = " ".join((tree.title or "").split()), page_license(root, markup)
    return Record(
        1,
        content.extractor(markup) if content.extractor else page_text(tree, settings.main_content, settings.markdown),
        url=None if canonical is None else canonical.getattr("href"),
        license=license,
        metadata=msgspec.json.encode({"title": title} if title else {}).decode(),
        license_origin=license and "html_link",
        opt_out=page_opt_out(root),
        edit=decoding,
    )


def parse_page(markup: str, is_xhtml: bool = False) -> HTMLTree:
    tree = HTMLTree.parse(markup := as_html(markup, is_xhtml))
    root: Any = tree.document
    if root.query_selector(f"template, {_DEEP}") is not None:  # nearly every page has neither
        _check_depth(root)
        _check_templates(markup)
    return tree


def converted_text(markup: str, content: Content) -> str:
    """The text of HTML that is no web page, and so has no menus to leave out."""
    _check_size(markup)
    return page_text(parse_page(markup), main_content=False, markdown=content.settings.markdown)


def _check_size(page: bytes | str) -> None:
    if len(page) > limits.MAX_HTML_BYTES:
        raise Unreadable("too_large", f"the page is over {limits.MAX_HTML_BYTES >> 20} MiB")


def _check_depth(root: Any) -> None:
    if root.query_selector(_DEEP) is None:
        return
    level = [root]
    for _ in range(limits.MAX_HTML_DEPTH + 1):
        if not (level := [child for element in level for child in element.children.values()]):
            return
    raise Unreadable("too_large", f"the page is nested more than {limits.MAX_HTML_DEPTH:,} elements deep")


def _check_templates(markup: str) -> None:
    """What a template holds is not among its children, so only their number bounds how deep they are nested."""
    if len(_TEMPLATE.findall(markup)) > limits.MAX_HTML_TEMPLATES:
        raise Unreadable("too_large", f"the page has more than {limits.MAX_HTML_TEMPLATES:,} templates")
