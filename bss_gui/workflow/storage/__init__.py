"""Projects, and the saved format that they share with recipes."""

PROJECT_SUFFIX = ".bssproj"
