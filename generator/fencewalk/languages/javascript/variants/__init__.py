"""Varies the tests of a JavaScript or TypeScript project, for the search."""
