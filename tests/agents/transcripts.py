import json

from muster.agents.presets import reader_for


class Stderr(str):
    """A transcript line that goes to stderr."""


class Replay:
    """Feeds a transcript to a preset's parser. Anything but a string is sent as JSON."""

    def __init__(self, preset, lines, exit_code=0, run_dir="/nonexistent"):
        self.parser = reader_for(preset, str(run_dir))
        self.events = []
        for line in lines:
            text = line if isinstance(line, str) else json.dumps(line)
            self.events += self.parser.feed(text, "err" if isinstance(line, Stderr) else "out")
        self.outcome = self.parser.finish(exit_code)
        self.usage = self.parser.usage
        self.shown = [(event.kind, event.text) for event in self.events]
        self.verdict = (self.outcome.ok, self.outcome.fault)
