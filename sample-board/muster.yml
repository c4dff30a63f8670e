# An agency's outbound campaign for its client, Frostline. See README.md.
name: Frostline outbound
workdir: work              # where the agents run, and keep their files

# Any program is an agent: its prompt comes on stdin, and a clean exit hands the work in.
# For a model, write `preset: codex` (or claude, gemini ...) in place of a command.
agents:
  rex:
    command: [python3, ../agents/rex.py]
    tags: [leads]          # of unassigned tasks, takes only those with this tag
  aria:
    command: [python3, ../agents/aria.py]   # no tags: takes any unassigned task
  paul:
    command: [python3, ../agents/paul.py]
    tags: [pricing]
  monica:
    command: [python3, ../agents/monica.py]
    tags: [reports]

review: monica             # nobody approves their own work, so her reports come to you
dispatch_from: [todo]      # the backlog waits until you move it

limits:
  running: 4               # runs at once
  attempts: 3              # failed runs, then the task is held for you
  review_rounds: 3         # rejections, likewise
  run_time: 5m
  free_memory: 30MB        # these agents are small
