import { LIMIT } from './limit.js';
'abcd'[LIMIT].length;
test('limit', () => {});
