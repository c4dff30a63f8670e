"""All that runs git."""
