"""The machinery behind the browser tests."""

# What the tests need in Pyodide besides wgkernels. `npm run setup` puts these wheels in the cache.
REQUIREMENTS = ("pytest==9.2.0", "pluggy==1.7.0", "iniconfig==2.3.1", "packaging==26.4", "pygments==2.21.1")
