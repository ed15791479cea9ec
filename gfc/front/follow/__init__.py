"""Works out what is certain of each input: its columns, their types, and the filters on it."""
