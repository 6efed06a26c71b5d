"""Where photos are kept: a folder, a bucket or Redis. Messages and records carry only keys."""
