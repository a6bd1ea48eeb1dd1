"""The pages to read a run, to compare runs and to label outputs."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

ASSETS = Path(__file__).with_name("assets")


def render(template: str, **values: object) -> str:
    environment = Environment(loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    return environment.get_template(template).render(values)


def with_code_spans(sentence: str) -> Markup:
    """Markdown's code spans are kept, and everything else is escaped."""
    from markdown_it import MarkdownIt

    return Markup(MarkdownIt("zero").enable("backticks").renderInline(sentence))


def in_script(json: bytes) -> bytes:
    """The same JSON, in which no text can end a script element."""
    return json.replace(b"<", b"\\u003c")
