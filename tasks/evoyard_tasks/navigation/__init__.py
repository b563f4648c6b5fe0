"""The exploration problem of Kuremoto et al."""
