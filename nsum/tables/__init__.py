"""Users' tables: reading files, finding columns and turning cells into numbers."""
