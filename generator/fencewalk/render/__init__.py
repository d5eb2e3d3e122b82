"""One view of a record, its wording, and the formats that show it. It imports only `record`."""
