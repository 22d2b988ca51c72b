"""What a long-lived process needs: logs, start-up and allocator settings."""
