"""How many cases does the study need?"""
