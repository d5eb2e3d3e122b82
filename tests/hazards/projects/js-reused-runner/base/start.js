import { checked } from './limit.js';
export default ({ provide }) => { provide('value', checked()); };
