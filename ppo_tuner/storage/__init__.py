"""Files: users' documents and tables, tensor files, atomic writes and the cache."""
