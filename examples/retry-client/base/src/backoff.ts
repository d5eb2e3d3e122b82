export interface Policy {
  attempts: number;
  firstDelayMs: number;
  maxDelayMs: number;
}

/** How long to wait after the given failed attempt, counted from 1. */
export function delayAfter(attempt: number, policy: Policy): number {
  const wanted = policy.firstDelayMs * 2 ** (attempt - 1);
  return Math.min(wanted, policy.maxDelayMs);
}
