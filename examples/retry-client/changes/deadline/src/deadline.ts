/** Whether a retry after this delay would still start in time. */
export function startsInTime(elapsedMs: number, delayMs: number, deadlineMs: number): boolean {
  return elapsedMs + delayMs < deadlineMs;
}
