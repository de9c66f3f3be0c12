"""Projects, and the saved format that they share with recipes and batches."""

PROJECT_SUFFIX = ".bssproj"
ARRAY_FOLDER_SUFFIX = ".arrays"  # Of the folder that holds the large arrays of a recovery copy.
