"""Enough of a workflow runner to run action.yml's own steps on this machine."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
ARTIFACT_URL = "https://github.com/acme/shop/actions/runs/1/artifacts/2"
_WORD = re.compile(r"'[^']*'|&&|\|\||!cancelled\(\)|always\(\)|[a-z][\w.-]*")
_PYTHON_FOR = {"&&": " and ", "||": " or ", "!cancelled()": "True", "always()": "True"}


class Job:
    """Other actions are stood in for, and so is the install, which would need a registry."""

    def __init__(self, folder, workspace, event_name, event, *, token, inputs=None):
        self.folder, self.workspace = folder, workspace
        (folder / "bin").mkdir(parents=True)
        (folder / "event.json").write_text(json.dumps(event))
        self.summary = folder / "summary.md"
        self.log, self.status = "", 0
        github = {"event": event, "token": token, "repository": "acme/shop", "actor": "someone"}
        self.context = {"github": github, "runner": {"os": "Linux"}, "steps": {}}
        defaults = {k: self.expand(one.get("default", "")) for k, one in ACTION["inputs"].items()}
        self.context["inputs"] = defaults | (inputs or {})
        self.broken = set()
        self.stood_in = {
            "python": {"python-path": sys.executable},
            "install": {
                "fencewalk": str(Path(sys.executable).with_name("fencewalk")),
                "out": str(folder / "out"),
            },
            "restore": {},
            "save": {},
            "upload": {"artifact-url": ARTIFACT_URL},
        }
        self.env = {k: v for k, v in os.environ.items() if k != "GITHUB_TOKEN"} | {
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "RUNNER_ENVIRONMENT": "github-hosted",
            "RUNNER_TEMP": str(folder),
        }
        # The real sudo is never reached, and no step thinks it is root, so nothing is changed.
        self.program("id", "echo 1001")
        self.program("sudo", f'echo "$*" >> "{folder}/sudo.log"')

    def program(self, name, script):
        path = self.folder / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    def run(self, *only):
        for step in ACTION["runs"]["steps"]:
            if not only or step["id"] in only or step["id"] in self.stood_in:
                self.context["steps"][step["id"]] = self._step(step)
        return self

    def outcome(self, step):
        return self.context["steps"][step]["outcome"]

    @property
    def commands(self):
        """The workflow commands that a runner would obey."""
        pause = r"^::stop-commands::(\w{32})$.*?^::\1::$"
        heard = re.sub(pause, "", self.log, flags=re.MULTILINE | re.DOTALL)
        return re.findall(r"^\s*(::.*|.*##\[.*)", heard, re.MULTILINE)

    def expand(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(self._evaluate(found[1])), text)

    def _evaluate(self, expression):
        def translate(word):
            if word[0] in _PYTHON_FOR or word[0].startswith("'"):
                return _PYTHON_FOR.get(word[0], word[0])
            value = self.context
            for key in word[0].split("."):
                value = value.get(key, "") if isinstance(value, dict) else ""
            return repr(value)

        return eval(_WORD.sub(translate, expression).strip())

    def _step(self, step):
        condition = step.get("if", "'always'")
        if (self.status and "()" not in condition) or not self._evaluate(condition):
            return {"outcome": "skipped"}
        if step["id"] in self.broken:
            self.status = self.status or self.expand(step.get("continue-on-error", "")) != "True"
            return {"outcome": "failure"}
        if step["id"] in self.stood_in:
            return {"outcome": "success", "outputs": self.stood_in[step["id"]]}
        output = Path(self.env["GITHUB_OUTPUT"])
        output.write_text("")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / self.expand(step.get("working-directory", ".")),
            env=self.env | {k: self.expand(v) for k, v in step.get("env", {}).items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        self.status = self.status or done.returncode
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        return {"outcome": "failure" if done.returncode else "success", "outputs": outputs}
