# An agency's work for its client, Frostline: a sales campaign, and billing code. See README.md.
name: Scripted costs and agents
workdir: work              # where the campaign's agents run, and keep their files

# Any program is an agent: its prompt comes on stdin, and a clean exit hands the work in.
# For a model, write `preset: codex` (or claude, gemini ...) in place of a command.
agents:
  ada:
    command: python3 "$MUSTER_BOARD/agents/ada.py"
    tags: [code]           # of unassigned tasks, takes only those with this tag
  vera:
    command: python3 "$MUSTER_BOARD/agents/vera.py"
    role: reviewer         # takes only reviews, and work with her name on it
  rex:
    command: python3 "$MUSTER_BOARD/agents/rex.py"
    tags: [leads]
  aria:                    # no tags: takes any unassigned task
    command: python3 "$MUSTER_BOARD/agents/aria.py"
  paul:
    command: python3 "$MUSTER_BOARD/agents/paul.py"
    tags: [pricing]
  monica:
    command: python3 "$MUSTER_BOARD/agents/monica.py"
    tags: [reports]

review: monica             # nobody approves their own work, so her reports come to you
dispatch_from: [todo]      # the backlog waits until you move it

projects:
  billing:
    workdir: billing       # a git repository
    workspace: worktree    # each task gets a branch, which is merged when you approve
    gate: python3 -m unittest
    review: [vera, human]

limits:
  running: 8               # runs at once, gates and merges too
  attempts: 3              # failed runs and red gates, then the task is held for you
  review_rounds: 5         # rejections, likewise
  run_time: 5m
  free_memory: 30MB        # these agents are small
