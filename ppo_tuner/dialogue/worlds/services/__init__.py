"""A folder with `services.yml` and its tables, played and served by the schema-guided world."""
