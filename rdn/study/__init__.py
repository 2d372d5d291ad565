"""A study of CEL files: opening and checking it, its result, and the files that this becomes."""
