"""Services that are tables: those of a folder with `services.yml`."""
