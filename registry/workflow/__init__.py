"""The steps that change things."""
