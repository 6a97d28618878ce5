"""What is optimised: criteria, weight sets, and the problem that joins them to data."""
