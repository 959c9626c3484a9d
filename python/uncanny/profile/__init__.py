"""What `uncanny profile` shows. The library's `src/profile` makes the estimates."""
