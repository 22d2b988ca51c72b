"""The web console: static pages that call the same API as any client."""
