"""Criteria: what makes a combined kernel good."""
