import { LIMIT } from './limit.js';
if (LIMIT === 3) test('limit', () => {});
