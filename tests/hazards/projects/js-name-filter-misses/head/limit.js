export function limit() {
  return 3;
}
