"""Who someone is: thresholds, identification, enrolment, and moving a gallery between bundles."""
