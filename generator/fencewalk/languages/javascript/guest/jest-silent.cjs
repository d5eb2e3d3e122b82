// A reporter that prints nothing: with none at all, jest falls back to its own.
module.exports = class {};
