"""Projects, and the saved format that they share with recipes and batches."""

PROJECT_SUFFIX = ".bssproj"
ARRAY_FOLDER_SUFFIX = ".arrays"  # This folder holds the large arrays of an autosaved project.
