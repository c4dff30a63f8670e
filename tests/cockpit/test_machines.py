from cockpit.driving import cockpit
from nodes import await_output, on_node


async def test_the_agents_view_shows_where_a_run_is_and_what_is_out_of_reach(project, node):
    script = "echo Compiling; sleep 600"
    on_node(project, node, script, {"lease": "20s"}, {"count": 2}, poll_every="0.1s")
    project.start_worker()
    await_output(project, "Compiling")
    async with cockpit(project, (80, 24)) as ui:
        await ui.type("2")
        await ui.sees("0/4 +1", "eng-1 on box", "● working", "Compiling")
        node.cut()
        await ui.sees("◌ no link", "✗ no answer", "box cannot be reached", "No route to host")
