"""Every measure, declared once, with how it is estimated and compared."""
