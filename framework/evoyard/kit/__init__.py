"""What tasks, controllers and learners compute with. All of it is plain Python that compiles."""
