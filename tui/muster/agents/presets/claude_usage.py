"""What one start of Claude Code has spent. Its own totals take in the starts that it resumes."""

from __future__ import annotations

from muster.agents.events import Usage
from muster.agents.presets.jsonlines import Node, total

_REMEMBERED_REPLIES = 256


class Meter:
    def __init__(self, used: Usage) -> None:
        self._used = used  # as Muster has counted the conversation, which may be too much or little
        self._baseline: Usage | None = None  # as Claude Code had counted it before this start
        self._reported = Usage()
        self._seen = Usage()  # in the replies themselves, which come before any total
        self._replies: list[str] = []

    @property
    def usage(self) -> Usage:
        seen, reported = self._seen.known(), self._reported.known()
        if seen.get("input", 0) <= reported.get("input", 0):
            return Usage(**reported)
        return Usage(**{n: max(seen.get(n, 0), reported.get(n, 0)) for n in seen | reported})

    def count_reply(self, reply: Node) -> None:
        """Each block of a reply repeats its usage, in which the output count is a placeholder."""
        if (reply_id := reply["id"].text[:100]) not in self._replies:
            self._replies = [*self._replies[-_REMEMBERED_REPLIES:], reply_id]
            self._seen += _input_of(reply["usage"])

    def count_output(self, usage: Node) -> None:
        self._seen += Usage(output=usage["output_tokens"].count)

    def read_session(self, session: Node) -> None:
        """An answer to `get_usage`. One from before any reply is the baseline."""
        now = _totals(session["model_usage"], session["total_cost_usd"].number)
        if self._baseline is not None:
            self._report(now - self._baseline)
        elif now.known() and not self._replies:
            self._baseline = now

    def read_result(self, result: Node) -> None:
        # Only the figures by model include subagents.
        now = _totals(result["modelUsage"], result["total_cost_usd"].number)
        if not result["modelUsage"].children:
            tokens = result["usage"]
            now += _input_of(tokens) + Usage(output=tokens["output_tokens"].count)
        if self._baseline is None:
            self._baseline = self._before(now, result["model_usage_since_last_result"])
        self._report(now - self._baseline)

    def _before(self, now: Usage, since: Node) -> Usage:
        """The baseline, worked out from the first result."""
        if since.value is not None:
            own = _totals(since, sum(model["costUSD"].number or 0 for model in since.children))
            return now - own
        # Older versions do not say, and the oldest start again from nothing.
        goes_on = (now.input or 0) >= (self._used.input or 0) + (self._seen.input or 0)
        return self._used if goes_on else Usage()

    def _report(self, usage: Usage) -> None:
        """A result that tells of a crash has zeros, so no figure ever falls."""
        self._reported += usage - self._reported


def _totals(by_model: Node, cost: float | None) -> Usage:
    def of(*fields: str) -> int | None:
        return total(*(model[field].count for model in by_model.children for field in fields))

    every_input = of("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    return Usage(every_input, of("cacheReadInputTokens"), of("outputTokens"), cost)


def _input_of(usage: Node) -> Usage:
    fields = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    every_input = total(*(usage[field].count for field in fields))
    return Usage(every_input, usage["cache_read_input_tokens"].count)
