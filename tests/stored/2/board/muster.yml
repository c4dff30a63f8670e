name: Shop
agents: {aria: {}}
workspace: worktree
gate: echo all green
limits: {free_memory: off, file_size: 1MB}
