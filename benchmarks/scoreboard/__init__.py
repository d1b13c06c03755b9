"""Planted faults beside clean data: how many the audit catches, and how often it cries wolf."""
