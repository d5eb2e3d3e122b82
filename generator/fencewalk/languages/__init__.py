"""What fencewalk knows about each language. A language is one folder behind `Project`."""
