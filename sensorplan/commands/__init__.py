"""One module a command. Each imports its heavy libraries when it runs, not before."""
