"""What the keys do. Changes go through the same operations as the command line."""
