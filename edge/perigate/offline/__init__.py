"""The commands that work on files, as functions. A bad input gets a result that says why, and the rest go on."""
