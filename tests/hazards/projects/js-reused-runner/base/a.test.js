import { inject } from 'vitest';
import { checked, unchecked } from './limit.js';
test('t', () => { checked(); unchecked(); expect(inject('value')).toBe(3); });
