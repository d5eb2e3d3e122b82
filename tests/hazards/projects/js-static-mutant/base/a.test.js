import { LIMIT } from './limit.js';
test('limit', () => expect(LIMIT).toBe(3));
