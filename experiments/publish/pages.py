"""Fill the marked blocks of a Markdown page, and leave the rest unchanged."""

import re
from collections.abc import Callable

BLOCK = re.compile(r"(?P<start><!-- make results: (?P<arguments>.+?) -->\n).*?(?P<end><!-- end -->)", re.DOTALL)


def fill_blocks(page: str, format_table: Callable[..., str]) -> str:
    """Replace each block's content with `format_table` called on the words in its opening comment."""
    return BLOCK.sub(
        lambda block: f"{block['start']}\n{format_table(*block['arguments'].split())}\n\n{block['end']}", page
    )
