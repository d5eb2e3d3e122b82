"""Records turned into static pages."""

from fencewalk.site.folder import generate, stale_files, write_page

__all__ = ["generate", "stale_files", "write_page"]
