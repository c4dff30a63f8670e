"""Questions to the operator. They take keys at once, so typing ahead is safe."""
