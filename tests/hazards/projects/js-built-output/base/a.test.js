import { LIMIT } from './dist/index.js';
test('t', () => {});
