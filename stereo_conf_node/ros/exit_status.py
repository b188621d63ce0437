"""How the node ends. The launch files restart it, unless a restart cannot help."""

STOPPED, FAULT, BAD_PARAMETER = 0, 1, 2
