export function checked() {
  return 3;
}
export function unchecked() {
  return 3;
}
