"""The views. Each is given a scene, fills its widgets from it, and posts what it wants done."""
