"""Reading and writing files: users' documents, tensor files, atomic writes and the cache."""
