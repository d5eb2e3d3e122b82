"""The record of a review: its models, and how it is loaded and saved."""

from fencewalk.record.record import SCHEMA_VERSION, Record, json_schema, load, save

__all__ = ["SCHEMA_VERSION", "Record", "json_schema", "load", "save"]
