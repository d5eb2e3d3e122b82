import { LIMIT } from './limit.js';
beforeAll(() => { 'abcd'[LIMIT].length; });
test('limit', () => {});
