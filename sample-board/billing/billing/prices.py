"""The price list, in dollars a site."""

PER_YEAR = 540
SETUP = 120
