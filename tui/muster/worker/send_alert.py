"""Sends one alert through apprise. It comes on stdin, since its URLs are secrets."""

import json
import sys

import apprise


def main() -> None:
    urls, title, text = json.load(sys.stdin)
    targets = apprise.Apprise()
    understood = [targets.add(url) for url in urls]
    sent = targets.notify(title=title, body=text, body_format=apprise.NotifyFormat.TEXT)
    sys.exit(0 if sent and all(understood) else 1)


if __name__ == "__main__":
    main()
