"""What a plugin implements: one base class for each kind of component."""
