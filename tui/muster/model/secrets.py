"""Hiding keys and passwords in text that is stored or sent on. Runners import this."""

GITHUB_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GITEA_TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN")
NOMAD_SECRETS = ("NOMAD_TOKEN", "NOMAD_HTTP_AUTH")

# The first group of each pattern is kept and the rest of the match is hidden.
_SECRETS = (
    r"(://)[^/\s]+(?=@)",
    r"(://[^\s?]+\?)[^\s\"')]+",
    r"(?i)(\b(?:bearer|basic) )(?=[a-z]*[^a-z\s])[\w.~+/=-]{8,}",
    r"(?i)((?:key|token|secret|password)(?: provided| is)?[\"']?(?:=|: ?)[\"']?)"
    r"(?=[a-z]*[^a-z\s])[^\s\"',]{6,}",
    r"()\b(?:sk-|sk_|gsk_|xai-|AIza|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|eyJ)[\w.*-]{8,}",
)


def without_tokens(text: str, *others: str) -> str:
    """Those of the forges, which may look like anything. It needs an environment that has them."""
    import os

    for token in (*others, *(os.environ.get(name, "") for name in (*GITHUB_TOKENS, *GITEA_TOKENS))):
        text = text.replace(token.strip(), "***") if len(token.strip()) >= 8 else text
    return text


def redact(text: str) -> str:
    import re

    for pattern in _SECRETS:
        text = re.sub(pattern, r"\1***", text)
    return text
