"""What a table may hold. docs/files.md states each of these."""

MAX_CELL_CHARACTERS = 5_000_000
MAX_ID_CHARACTERS = 200
MAX_COLUMNS = 1000
MAX_JSON_DEPTH = 32
