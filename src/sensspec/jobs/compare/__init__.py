"""Which one should I choose?"""
