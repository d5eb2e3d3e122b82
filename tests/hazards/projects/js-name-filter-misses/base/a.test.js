import { limit } from './limit.js';
describe('a (b)', () => describe('c > d', () => {
  test.each([3])('is $ %i+', (n) => expect(limit()).toBe(n));
}));
