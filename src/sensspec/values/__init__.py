"""Single values as users give them: labels, numbers, text and tensors."""
