"""What those who run an installation ask of it: its status, keys, dead letters and backups."""
