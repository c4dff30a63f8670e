"""Reading a task file's header with positions, and patching it in place."""
