"""What `muster init` finds in a project, and the muster.yml that it makes of that."""
