export default { test: { globalSetup: './start.js' } };
