"""The machinery behind the browser tests."""

# What the tests need in Pyodide besides wgkernels. `npm run setup` puts these wheels in the cache.
REQUIREMENTS = (
    *("pytest==9.2.0", "pluggy==1.7.0", "iniconfig==2.3.1", "packaging==26.4", "pygments==2.21.1"),
    *("array-api-compat==1.16.0", "array-api-extra==0.12.0", "einops==0.8.2"),
)
