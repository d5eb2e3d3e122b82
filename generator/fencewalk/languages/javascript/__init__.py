"""JavaScript and TypeScript, tested with vitest or jest."""
