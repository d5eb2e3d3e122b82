"""Published schemas, read from the npm packages that package.json pins."""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft7Validator

PACKAGES = Path(__file__).with_name("node_modules")


@cache
def published(path):
    assert PACKAGES.is_dir(), "Run `npm ci --prefix tests/github` first."
    return json.loads((PACKAGES / path).read_bytes())


def description():
    return published("@octokit/openapi/generated/api.github.com.json")


def resolve(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = description()["components"][kind][name]
    return node


def check_request(method, template, query, body):
    """Raises unless GitHub's OpenAPI description has this operation and allows these values."""
    operation = description()["paths"][template][method.lower()]
    parameters = [resolve(one) for one in operation.get("parameters", [])]
    unknown = set(query) - {one["name"] for one in parameters if one["in"] == "query"}
    assert not unknown, f"unknown parameters {unknown}"
    if body is not None or operation.get("requestBody", {}).get("required"):
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        Draft7Validator({**schema, "components": description()["components"]}).validate(body)
        _check_fields(body, schema)


def check_reply(method, template, status, body):
    """The stand-in's replies are brief, but may hold no field that GitHub's lack."""
    reply = resolve(description()["paths"][template][method.lower()]["responses"][str(status)])
    _check_fields(body, reply["content"]["application/json"]["schema"])


def _check_fields(value, schema):
    schema = resolve(schema)
    if "properties" not in schema and "oneOf" in schema:
        schema = resolve(schema["oneOf"][0])
    if isinstance(value, list):
        for item in value:
            _check_fields(item, schema["items"])
    elif isinstance(value, dict):
        for key, item in value.items():
            assert key in schema["properties"], f"unknown field {key}"
            _check_fields(item, schema["properties"][key])


def match(template, path):
    found = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), path)
    return found and list(found.groups())
