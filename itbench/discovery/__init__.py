"""Find plugins, isolate their imports and errors, and fingerprint their files."""
