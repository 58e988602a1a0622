"""Finds a template's tags, and which of them belong together, without parsing what they say."""

import re
from collections.abc import Iterator
from itertools import islice

from wgkernels.jinja.errors import JinjaError, within_tag
from wgkernels.jinja.lexer import STRING, check_token_count, tokenize
from wgkernels.jinja.limits import MAX_TOKENS, STEPS_PER_TOKEN, check_nesting, spend
from wgkernels.jinja.text import WHITESPACE
from wgkernels.jinja.values import weight

# These stand in for the keyword of what has none.
PRINT, COMMENT, END_OF_TEMPLATE = "{{", "{#", "}}"

_UP_TO_A_BRACE = rf"""(?:[^"'{{}}]++|{STRING})*+"""
# It goes as far as the first brace outside a string, which for most tags is their end.
_OPENING = re.compile(
    rf"\{{(?:#-?|(?P<mark>[{{%])-?[{WHITESPACE}]*+(?=(?P<keyword>\w*))(?P<code>{_UP_TO_A_BRACE}))",
    re.ASCII | re.DOTALL,
)
_PAST_A_BRACE = re.compile("[{}]" + _UP_TO_A_BRACE, re.DOTALL)
_TOKENS_AROUND_CODE = 3  # The text before a tag, and its two ends.

# What may end the block after each tag that has one, besides the end tag of its statement.
_CLAUSES_AFTER = {
    **dict.fromkeys(("if", "elif"), ("elif", "else")),
    **dict.fromkeys(("else", "set", "macro", "call", "filter"), ()),
    "for": ("else",),
}


class Tag:
    __slots__ = ("before", "block_end", "code", "keyword", "position")

    def __init__(self, before: str, keyword: str, code: str, position: int) -> None:
        self.before = before  # The text since the last tag.
        self.keyword = keyword
        self.code = code  # All that it holds, the keyword too.
        self.position = position  # Of the code.
        self.block_end = 0  # If a block follows it, the index of the tag that ends that block.


def lay_out(text: str) -> list[Tag]:
    """The last tag stands for the end of the template."""
    tags = list(islice(_tags(text), MAX_TOKENS))
    spend(weight(text) + STEPS_PER_TOKEN * len(tags))
    if len(text) > MAX_TOKENS:
        _count_tokens(tags)
    _pair_up(tags)
    return tags


def _tags(text: str) -> Iterator[Tag]:
    position, strips = 0, False
    while True:
        opening = _OPENING.search(text, position)
        before = text[position : opening.start() if opening else None]
        if strips:
            before = before.lstrip(WHITESPACE)
        if not opening:
            yield Tag(before, END_OF_TEMPLATE, "", len(text))
            return
        if text.startswith("-", opening.start() + 2):
            before = before.rstrip(WHITESPACE)
        if opening["mark"]:
            start, end = opening.start("code"), _end_of_code(text, opening)
            keyword = opening["keyword"] if opening["mark"] == "%" else PRINT
        else:
            start, end, keyword = opening.end(), text.find("#}", opening.end()), COMMENT
            if end < 0:
                raise JinjaError("the comment is never closed", start)
        strips = end > start and text[end - 1] == "-"
        yield Tag(before, keyword, "" if keyword == COMMENT else text[start : end - strips].rstrip(WHITESPACE), start)
        position = end + 2


def _end_of_code(text: str, opening: re.Match[str]) -> int:
    """Where the tag's closing mark starts. Inside a mapping, }} closes two mappings."""
    end, depth = opening.end(), 0
    while (depth or text[end : end + 1] == "{") and (skipped := _PAST_A_BRACE.match(text, end)):
        spend(STEPS_PER_TOKEN)
        depth += 1 if text[end] == "{" else -1
        end = skipped.end()
    closing = "}}"
    if opening["mark"] == "%":
        closing, end = "%}", end - 1
    if end < opening.start("code") or not text.startswith(closing, end):
        raise JinjaError(f"the tag is never closed by {closing}, or its braces or quotes do not pair", opening.start())
    return end


def _count_tokens(tags: list[Tag]) -> None:
    count = 0
    for tag in tags:
        count += _TOKENS_AROUND_CODE + len(within_tag(tag.position, tokenize, tag.code)) - 1
        check_token_count(count, tag.position)


def _pair_up(tags: list[Tag]) -> None:
    unclosed: list[tuple[str, Tag]] = []  # Each statement's end tag, and its latest clause.
    for index, tag in enumerate(tags):
        keyword = tag.keyword
        if keyword in (PRINT, COMMENT) or (keyword == "set" and "=" in tag.code):
            continue
        if keyword.startswith("end") or keyword in ("elif", "else", END_OF_TEMPLATE):
            if keyword == END_OF_TEMPLATE and not unclosed:
                return
            end_tag, clause = unclosed.pop() if unclosed else ("", tag)
            if not end_tag or (keyword != end_tag and keyword not in _CLAUSES_AFTER[clause.keyword]):
                raise _out_of_place(tag, end_tag)
            if keyword != "elif" and tag.code != keyword:
                raise JinjaError(f"nothing can follow {keyword!r} in its tag", tag.position)
            clause.block_end = index
            if keyword != end_tag:
                unclosed.append((end_tag, tag))
        elif keyword in _CLAUSES_AFTER:
            unclosed.append(("end" + keyword, tag))
            check_nesting(len(unclosed), "blocks", tag.position)


def _out_of_place(tag: Tag, end_tag: str) -> JinjaError:
    found = "end of template" if tag.keyword == END_OF_TEMPLATE else f"tag {tag.keyword!r:.80}"
    return JinjaError(f"unexpected {found}" + (f", expected {end_tag!r}" if end_tag else ""), tag.position)
