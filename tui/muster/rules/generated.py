"""Files that a program wrote, which a reviewer rarely needs to read."""

import re

_NAME = re.compile(
    r"(?:^|/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.(?:work\.)?sum"
    r"|packages\.lock\.json|Package\.resolved|gradle\.lockfile|\.terraform\.lock\.hcl|pylock\.toml"
    r"|(?:yarn|bun|deno|Cargo|poetry|uv|pdm|pixi|Pipfile|Gemfile|composer|Podfile|pubspec|mix"
    r"|flake|conan)\.lock)$|[.-]min\.(?:[cm]?js|css)$|\.(?:[cm]?js|css|d\.ts)\.map$"
)
_HEADER = re.compile(
    r"(?im)^[ \t]*(?:#|//|/?\*|<!--|--|;|%|\"\"\").*"
    r"(?:@generated\b|generated\b.*(?:\n.*)?\bdo not (?:edit|modify)|do not edit\b.*generated)"
)
_HEADER_LINES = 8
_MINIFIED_WIDTH = 500


def looks_generated(path: str, text: str | None) -> bool:
    if _NAME.search(path):
        return True
    if not text:
        return False
    start = "\n".join(line[:200] for line in text[:1500].split("\n")[:_HEADER_LINES])
    if "generated" in start.lower() and _HEADER.search(start):
        return True
    is_web = path.endswith((".js", ".mjs", ".cjs", ".css"))
    return is_web and len(text) > _MINIFIED_WIDTH * (text.count("\n") + 1)
