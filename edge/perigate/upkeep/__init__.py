"""The work of the commands that look after an installation."""

# In the state folder: the backups of what each restore replaced.
KEPT_BY_RESTORE = "before-restore-*.zip"
