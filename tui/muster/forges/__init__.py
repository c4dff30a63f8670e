"""Pull requests on GitHub, Gitea and Forgejo, behind one interface."""
