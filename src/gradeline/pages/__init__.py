"""The pages to read a run, to compare runs and to label outputs.

Each has a folder under `assets/`, with a template, a style sheet and JavaScript modules that start from `main.js`.
"""

import secrets
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

ASSETS = Path(__file__).with_name("assets")


def _import_map(page: str) -> dict[str, dict[str, str]]:
    """With each module in a data URL, a page stays one file and its modules can still import each other by name."""
    modules = sorted(module for folder in ("shared", page) for module in (ASSETS / folder).glob("*.js"))
    urls = (f"data:text/javascript;base64,{b64encode(module.read_bytes()).decode()}" for module in modules)
    names = (module.relative_to(ASSETS).as_posix() for module in modules)
    return {"imports": dict(zip(names, urls, strict=True))}


def render(page: str, **values: object) -> str:
    environment = Environment(loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    template = environment.get_template(f"{page}/page.html")
    return template.render(values, page=page, import_map=_import_map(page), nonce=secrets.token_urlsafe(16))


def with_code_spans(sentence: str) -> Markup:
    """Markdown's code spans are kept, and everything else is escaped."""
    from markdown_it import MarkdownIt

    return Markup(MarkdownIt("zero").enable("backticks").renderInline(sentence))
