"""The site's one serverless function: POST /api/ask."""

from pathlib import Path

from fencewalk.live.app import create_app

app = create_app(Path(__file__).parent.parent / "recorded_runs")
