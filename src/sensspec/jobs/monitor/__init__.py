"""Has it got worse, and since when?"""
