"""The statistics that all estimators share. Nothing here knows of settings or statuses."""
