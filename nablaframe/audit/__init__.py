"""Checks on built pages. `pages` needs only the pages; `report` holds them against their sources, in Chromium."""
