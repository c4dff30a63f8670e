"""Prices, quotes and payments."""
