"""Ask a role for a typed reply."""

from fencewalk.models.asking import Models, open_models
from fencewalk.models.questions import Answer, Question

__all__ = ["Answer", "Models", "Question", "open_models"]
