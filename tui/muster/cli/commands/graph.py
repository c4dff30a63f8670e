"""`muster graph`."""

import re

import click

from muster.cli.output.tables import table
from muster.cli.session import Session, project_option, verb
from muster.model.text import count, one_line, some
from muster.rules.explain import explain
from muster.rules.outline import branches, outline


@verb("graph", "muster graph", "muster graph --mermaid > chains.mmd")
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@click.option("--format", "form", type=click.Choice(["text", "mermaid"]), help="The same, by name.")
@project_option
def graph(session: Session, mermaid: bool, form: str | None, project: str | None) -> None:
    """Show the open dependency chains."""
    s = session.look()
    among = session.narrowed(s, project)
    chains = s.graph if among is None else s.graph_of(among)
    rows = outline(chains)
    longest, bottleneck = [task.id for task in chains.longest_chain], chains.bottleneck
    on_longest = set(longest)
    edges = [(up, key) for key, parents in chains.parents.items() for up in parents]

    def as_text() -> str:
        if not rows:
            return "No open task waits on another."
        any_project = any(row.task.project for row in rows)
        lines = [
            (
                ("* " if task.id in on_longest else "  ")
                + f"{branches(trail)}{task.id} {one_line(task.title, 50)}",
                *([task.project or "-"] if any_project else []),
                one_line(explain(s, task).text, 80),
            )
            for task, trail, _ in rows
        ]
        notes = [f"* longest chain ({len(longest)}): {some(longest, ' -> ')}"] if longest else []
        if bottleneck:
            held_up = count(len(chains.downstream(bottleneck)), "task")
            notes.append(f"{bottleneck.id} holds up the most: {held_up}")
        return "\n".join([table(lines), "", *notes]).rstrip()

    def as_mermaid() -> str:
        nodes = {row.task.key: f"t{number}" for number, row in enumerate(rows)}
        lines = ["flowchart LR"]
        for task, _, _ in rows:
            label = re.sub(
                r"[^\w .,/-]", lambda c: f"#{ord(c[0])};", f"{task.id} {one_line(task.title, 60)}"
            )
            lines.append(f'  {nodes[task.key]}["{label}"]')
        for up, down in edges:
            ends = {s.board.by_key[up].id, s.board.by_key[down].id}
            lines.append(f"  {nodes[up]} {'==>' if ends <= on_longest else '-->'} {nodes[down]}")
        if bottleneck:
            lines.append(f"  style {nodes[bottleneck.key]} stroke-width:4px")
        return "\n".join(lines)

    data = {
        "tasks": [
            {"id": r.task.id, "title": r.task.title, "status": s.status(r.task)} for r in rows
        ],
        "edges": [{"from": s.board.by_key[a].id, "to": s.board.by_key[b].id} for a, b in edges],
        "longest_chain": longest,
        "holds_up_most": bottleneck and bottleneck.id,
    }
    session.say(as_mermaid if mermaid or form == "mermaid" else as_text, data)
