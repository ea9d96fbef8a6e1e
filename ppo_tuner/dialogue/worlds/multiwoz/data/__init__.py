"""What the world is made from: the ontology, the database and the logged dialogues."""
