"""Sends one alert through apprise. It comes on stdin, since its URLs are secrets."""

import json
import sys

import apprise


def main() -> None:
    urls, title, text = json.load(sys.stdin)
    sent = [_send(url, title, text) for url in urls]
    sys.exit(0 if all(sent) else 1)


def _send(url: str, title: str, text: str) -> bool:
    # The worker keeps the time, and allows more for an alert of many parts.
    targets = apprise.Apprise(asset=apprise.AppriseAsset(service_timeout=0))
    understood = targets.add(url)
    if "overflow=" not in url.lower():  # left alone, apprise sends more than a service takes
        for service in targets:
            service.overflow_mode = apprise.OverflowMode.SPLIT
    sent = targets.notify(title=title, body=text, body_format=apprise.NotifyFormat.TEXT)
    return bool(understood and sent)


if __name__ == "__main__":
    main()
