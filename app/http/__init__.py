"""What every request passes or shares."""
