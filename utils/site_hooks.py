"""MkDocs hooks that make the site whole without a network or a server."""

import json
import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"(?<=\]\()[^):#\s]+(?=(?:#[^)\s]*)?\))")
LANGUAGES = {".c": "c", ".cpp": "cpp", ".h": "cpp", ".mlir": "mlir", ".py": "python", ".txt": "cmake"}
SEARCH_WORKER = "assets/search-worker.js"


def _place_in_checkout(file: File) -> str:
    return file.src_uri.removeprefix("source/") if file.generated_by else f"docs/{file.src_uri}"


def _place_in_site(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"source/{path.removesuffix('.md')}.md"


def _resolve(link: str, file: File) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(_place_in_checkout(file)), link))


def _listing(path: str) -> str:
    text = (ROOT / path).read_text("utf-8")
    if path.endswith(".md"):
        return text
    language = LANGUAGES.get(Path(path).suffix, "text")
    return f"---\nsearch: {{exclude: true}}\n---\n# `{path}`\n\n````{language}\n{text}````\n"


def _search_worker(files: Files) -> str:
    """A browser lets no page that it opened from disk start a worker from a file. It may start one from a blob."""
    (worker,) = (file for file in files if re.search(r"workers/search\..*\.js$", file.src_uri))
    blob = f"URL.createObjectURL(new Blob([{json.dumps(worker.content_string)}]))"
    return f"Worker = class extends Worker {{ constructor() {{ super({blob}) }} }}\n"


def on_config(config: MkDocsConfig) -> None:
    # In place of the offline plugin's, which is on the network.
    config.extra["polyfills"] = [SEARCH_WORKER]


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Adds a page for each file of the checkout that the manual links to."""
    linked = {
        _resolve(link, file) for file in files.documentation_pages() for link in LINK.findall(file.content_string)
    }
    for path in sorted(linked):
        if not path.startswith("docs/") and (ROOT / path).is_file():
            page = File.generated(config, _place_in_site(path), content=_listing(path))
            page.inclusion = InclusionLevel.NOT_IN_NAV
            files.append(page)
    files.append(File.generated(config, SEARCH_WORKER, content=_search_worker(files)))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    def relink(link: re.Match[str]) -> str:
        path = _resolve(link[0], page.file)
        if not (ROOT / path).is_file():
            return link[0]
        return posixpath.relpath(_place_in_site(path), posixpath.dirname(page.file.src_uri) or ".")

    return LINK.sub(relink, markdown.replace("\n[TOC]\n", "\n"))
