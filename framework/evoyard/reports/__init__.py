"""One offline HTML page for runs or a study, and its figures as files."""
