"""Records turned into static pages."""

from fencewalk.site.pages import export_page, generate, stale_files, write_page

__all__ = ["export_page", "generate", "stale_files", "write_page"]
