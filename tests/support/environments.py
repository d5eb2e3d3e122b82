"""Small virtual environments, made in milliseconds from links to this one's packages."""

import sysconfig
import venv
from importlib import metadata

PYTEST = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")


def make_environment(folder, distributions=PYTEST):
    """Returns its interpreter."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    for distribution in map(metadata.distribution, distributions):
        tops = {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}
        for top in tops:
            (site_packages(python) / top).symlink_to(distribution.locate_file(top))
    return python


def site_packages(python):
    return python.parent.parent / f"lib/python{sysconfig.get_python_version()}/site-packages"
