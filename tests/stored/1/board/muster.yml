name: Shop
agents:
  eng: {preset: codex, count: 2, tags: [code], prices: {input: 2, cached: 0.5, output: 10}}
  rex: {command: "echo no key; exit 1", tags: [leads]}
  aria: {tags: [copy]}
review: human
gate: echo all green
workspace: worktree
retry_delay: 0s
limits: {running: 2, attempts: 2, run_time: 1h, daily_cost: 20, free_memory: off}
