"""The `jobs` group: what a user waits for, by the wall clock, from `import` on."""
