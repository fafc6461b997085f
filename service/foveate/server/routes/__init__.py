"""The routes, and how they read uploads and write replies."""
