"""One reader per file format. Each yields the cells of the column that holds the documents."""
