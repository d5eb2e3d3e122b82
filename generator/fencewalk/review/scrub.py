"""Records get published, so what a run prints loses its secrets and this machine's paths."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from fencewalk.sandbox.interface import SCRATCH

# Shorter values, such as `1`, are no secret, and hiding them would garble every line.
MIN_SECRET_LENGTH = 4
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Scrubber:
    def __init__(self, checkout: Path, mounts: Iterable[Path], secrets: Mapping[str, str]) -> None:
        places = {str(Path.home()): "~", tempfile.gettempdir(): "<tmp>", SCRATCH: "<scratch>"}
        places |= {str(mount): "<env>" for mount in mounts}
        places |= {str(checkout): "."}
        places.pop("/", None)
        self._places = places
        self._place = re.compile(rf"(?<![\w.-])(?:{_any_of(places)})(?![\w-])")
        self._secrets = {
            form: f"<{name}>"
            for name, value in secrets.items()
            for form in _forms(value)
            if len(form) >= MIN_SECRET_LENGTH
        }
        self._secret = re.compile(_any_of(self._secrets) or "(?!)")

    def clean(self, text: str) -> str:
        text = self.redact(_COLOUR.sub("", text))
        return self._place.sub(lambda match: self._places[match[0]], text)

    def redact(self, text: str) -> str:
        return self._secret.sub(lambda match: self._secrets[match[0]], text)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(re.escape(text) for text in sorted(texts, key=len, reverse=True))


def _forms(value: str) -> set[str]:
    """The value, as code tends to print it, and the password of a URL."""
    forms = {value, repr(value)[1:-1], json.dumps(value)[1:-1]}
    try:
        return forms | {urlsplit(value).password or ""}
    except ValueError:
        return forms
